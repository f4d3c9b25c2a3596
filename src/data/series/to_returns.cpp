#include "data/series/to_returns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "data/series/absurd_cells.h"
#include "data/series/asset_values.h"
#include "data/series/prices.h"
#include "data/table/cells/written_date.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::string in_words(AssetValues values) {
  return values == AssetValues::kGrossReturns ? "gross returns" : name_of(values);
}

std::optional<AssetValues> values_shown_by(const Dataset& set) {
  const std::optional<AssetValues> named = set.origin.series.named_values;
  if (named == AssetValues::kPrices) return named;
  const std::optional<AssetValues> found = values_of_set(set);
  return named && found != AssetValues::kGrossReturns ? named : found;
}

AssetValues choose_values(const Data& data) {
  if (data.options.needs.asset_values) return *data.options.needs.asset_values;
  const std::optional<AssetValues> values = values_shown_by(data.train);
  if (!values) {
    throw InputError(
        data.train.source +
        " does not show whether it holds returns or prices; set problem.values to \"returns\", "
        "\"prices\" or, where 1.02 is a gain of 2%, \"gross_returns\"");
  }
  for (const Dataset* set : {&data.validation, &data.test}) {
    if (set->empty() || values_shown_by(*set).value_or(*values) == *values) continue;
    throw InputError(fmt::format(
        "{} seems to hold {}, but {} holds {}; give both alike, or say in problem.values what both "
        "are",
        set->source, in_words(*values_shown_by(*set)), data.train.source, in_words(*values)));
  }
  return *values;
}

/// Returns whether returns are in percent. A notice says so where their size leaves a doubt.
bool are_in_percent(const Data& data, const Notify& notify) {
  using Unit = SeriesOptions::Unit;
  if (data.options.series.unit != Unit::kDetect) return data.options.series.unit == Unit::kPercent;
  const auto has_sign = [](const Columns::Input& input) { return input.spelling.unit == "%"; };
  if (std::ranges::any_of(data.schema.columns.inputs, has_sign)) return true;
  // Between these sizes lie both the yearly fractions of shares and the daily percentages of bonds.
  const ReturnSizes sizes(data.train);
  if (sizes.usual < 0.1 && sizes.large_loss <= 1) return false;
  if (sizes.usual > 0.4 || sizes.large_loss > 1) return true;
  const bool in_percent = std::ranges::any_of(data.train.numbers, [](float x) { return x < -1; });
  notify(fmt::format("{}: a return of 0.1 is taken for {}; data.unit = \"{}\" changes that",
                     data.train.source, in_percent ? "0.1%" : "10%",
                     in_percent ? "fractions" : "percent"));
  return in_percent;
}

/// Refuses a column that stands among returns, but holds something else. Unless the user has said
/// that all are returns, that is any which has no loss, is far larger, and does not move like one.
void refuse_other_columns(const Periods& returns, bool is_declared) {
  std::vector<float> lowest(returns.width(), INFINITY);
  for (Index row = 0; row < returns.set.rows; ++row) {
    for (Index asset = 0; asset < returns.width(); ++asset)
      lowest[asset] = std::min(lowest[asset], returns.at(row, asset));
  }
  const double large_loss = ReturnSizes(returns.set).large_loss;
  for (Index asset = 0; asset < returns.width(); ++asset) {
    if (std::isinf(lowest[asset])) continue;
    const bool stands_out = !is_declared && returns.set.rows >= 20 && large_loss > 0 &&
                            lowest[asset] > large_loss / 2 &&
                            values_of_asset(returns.set, asset).value_or(AssetValues::kReturns) !=
                                AssetValues::kReturns;
    if (lowest[asset] <= 100 && !stands_out) continue;
    throw InputError(fmt::format(
        "{}: {} is always {}, so it holds prices or dates, not returns; data.ignore leaves it out, "
        "and problem.values says what all columns are",
        returns.set.source, quote(returns.assets[asset]),
        lowest[asset] > 100 ? "above 100" : fmt::format("at least {:.7g}", lowest[asset])));
  }
}

/// Two prices of one time leave open which counts. Two returns are both kept, as scenarios are.
void check_repeated_dates(const Periods& periods, AssetValues values, const Notify& notify) {
  const Origin& origin = periods.set.origin;
  for (Index row = 1; row < std::ssize(origin.times); ++row) {
    const std::string& date = origin.dates[row];
    // A year may stand for several rows, but a whole date does not.
    const bool is_repeated = origin.times[row] == origin.times[row - 1] ||
                             (date == origin.dates[row - 1] && parse_written_date(date));
    if (!is_repeated || date.empty()) continue;
    const std::string fault = fmt::format("{}: the date {} is also at {}", periods.set.place(row),
                                          quote(date), periods.set.place(row - 1));
    if (values == AssetValues::kPrices)
      throw InputError(fault +
                       "; remove one of the two rows, or name a column of assets in data.asset");
    return notify(fault + "; each row counts as a period");
  }
}

/// Gives a notice if a later set shares periods with the training set, or seems in another unit.
void compare_with_training(const Dataset& set, const Dataset& train, const Notify& notify) {
  if (set.origin.series.has_calendar && train.origin.series.has_calendar) {
    const Index shared = std::ranges::count_if(set.origin.times, [&](double time) {
      return std::ranges::binary_search(train.origin.times, time);
    });
    if (shared > 0) {
      notify(fmt::format("{} shares {} with the training periods, which flatters its scores",
                         set.source, count_of(shared, "date")));
    }
  }
  const double ratio = ReturnSizes(set).usual / ReturnSizes(train).usual;
  if (!(ratio > 20 || ratio < 0.05)) return;
  notify(fmt::format("{} has returns {:.3g} times as large as those of {}, as if in another unit",
                     set.source, ratio, train.source));
}

/// Names that all recur come from a header of fields and assets that was not understood.
void refuse_recurring_names(const std::vector<std::string>& assets, const std::string& source) {
  const std::set different(assets.begin(), assets.end());
  if (2 * different.size() > assets.size() || different.contains("")) return;
  throw InputError(
      fmt::format("{} has several columns of each of the names {}; give each asset one column, "
                  "under its own name",
                  source, quote_some({different.begin(), different.end()})));
}

void mention_conversion(const Dataset& train, AssetValues values, const Notify& notify) {
  if (values == AssetValues::kReturns) return;
  notify(fmt::format(
      "{} holds {}; problem.values = \"returns\" takes the cells as they are", train.source,
      values == AssetValues::kGrossReturns ? "gross returns, from which 1 is subtracted"
      : train.origin.times.empty()
          ? "prices, which are turned into returns from the first row on"
          : "prices, which are turned into returns in the order of their dates"));
}

}  // namespace

void turn_into_returns(Data& data, const Notify& notify) {
  const DataOptions& options = data.options;
  const std::vector<std::string> assets = data.schema.feature_names();
  std::vector<Periods> sets;
  for (Dataset* set : {&data.train, &data.validation, &data.test}) {
    if (set->empty()) continue;
    store_as_numbers(*set);
    sets.push_back({*set, assets});
  }
  // A run that began under the first rules goes on with the rows as its files have them.
  if (options.has_first_rules() && options.needs.asset_values == AssetValues::kReturns) {
    data.series.in_percent = are_in_percent(data, ignore_notice);
    return;
  }
  refuse_recurring_names(assets, data.train.source);
  for (const Periods& periods : sets) {
    const Index empty = periods.remove_empty();
    if (periods.set.empty()) throw InputError(periods.set.source + " has no value of any asset");
    if (empty > 0) {
      notify(fmt::format("{}: left out {} in which no asset has a value", periods.set.source,
                         count_of(empty, "row")));
    }
    periods.sort();
  }
  const AssetValues values = choose_values(data);
  mention_conversion(data.train, values, notify);
  data.series = {values, values == AssetValues::kReturns && are_in_percent(data, notify)};
  const double whole = data.series.in_percent ? 100 : 1;
  const bool is_strict = options.outliers == DataOptions::Outliers::kReplace;
  std::vector<LastPrices> earlier;
  for (const Periods& periods : sets) {
    check_repeated_dates(periods, values, notify);
    if (values == AssetValues::kPrices) {
      refuse_absurd_prices(periods, is_strict);
      earlier.push_back(turn_prices_into_returns(periods, earlier, notify));
      if (periods.set.empty())
        throw InputError(periods.set.source + " has no two prices in a row, so it has no return");
    } else if (values == AssetValues::kGrossReturns) {
      if (is_strict) refuse_absurd_returns(periods, whole, 1);
      for (float& cell : periods.set.numbers) cell -= 1;
    } else {
      refuse_other_columns(periods, options.needs.asset_values.has_value());
      if (is_strict) refuse_absurd_returns(periods, whole, 0);
    }
    if (is_strict) mention_extreme_returns(periods, whole, values == AssetValues::kPrices, notify);
    if (&periods.set != &data.train) compare_with_training(periods.set, data.train, notify);
  }
}

}  // namespace nestgrad
