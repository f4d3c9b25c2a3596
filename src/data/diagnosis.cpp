#include "data/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/duplicates.h"
#include "data/leaks.h"

namespace nestgrad {
namespace {

constexpr Index kMostColumnsShown = 60;

/// Calls `visit(row, feature, value)` for each value that is stored and not missing.
template <class Visit>
void for_each_value(const Dataset& set, const Visit& visit) {
  set.for_each_block([&, width = set.width()](const Dataset& block, Index first) {
    for (Index row = 0; row < block.rows; ++row) {
      const Index start = block.sparse() ? block.starts[row] : row * width;
      const Index end = block.sparse() ? block.starts[row + 1] : start + width;
      for (Index k = start; k < end; ++k) {
        const float value = block.at(0, k, 0);
        if (!std::isnan(value))
          visit(first + row, block.sparse() ? block.columns[k] : k - start, value);
      }
    }
  });
}

/// Lists the first few names, each with its number of rows.
std::string counts_text(const Categories& categories) {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> parts;
  const auto rows = categories.rows_by_name();
  for (std::size_t code = 0; code < std::min(rows.size(), kMostNamed); ++code) {
    parts.push_back(
        fmt::format("{} ({})", quote(categories.names[code]), with_commas(std::ssize(rows[code]))));
  }
  if (rows.size() > kMostNamed)
    parts.push_back(fmt::format("and {} more", rows.size() - kMostNamed));
  return join(parts);
}

}  // namespace

void Diagnosis::Statistics::add(float value) {
  lowest = std::min(lowest, value), highest = std::max(highest, value);
  sum += value, squares += double{value} * value, ++count;
}

double Diagnosis::Statistics::deviation() const {
  return std::sqrt(std::max(0.0, squares / count - mean() * mean()));
}

std::vector<Diagnosis::Statistics> Diagnosis::statistics_of(const Dataset& set) {
  std::vector<Statistics> statistics(set.width());
  for_each_value(set, [&](Index, Index feature, float value) { statistics[feature].add(value); });
  return statistics;
}

Diagnosis::Diagnosis(const Data& data) : data_(data), statistics_(statistics_of(data.train)) {}

std::string Diagnosis::describe_column(Index column, const std::vector<Index>& starts) const {
  const Columns& columns = data_.schema.columns;
  const Index role = columns.roles[column];
  if (role == Columns::kLabel) return "the label";
  if (role == Columns::kGroup) return "the group";
  if (role == Columns::kIgnored) {
    if (column == data_.train.origin.series.date_column) {
      const std::vector<std::string>& dates = data_.train.origin.dates;
      return fmt::format("dates from {} to {}", dates.front(), dates.back());
    }
    return column == columns.id           ? "left out, as the id"
           : column == columns.holdout_by ? "keeps rows together"
                                          : "left out";
  }
  const IndexRange inputs = columns.inputs_of(role);
  if (columns.input(inputs.first).part != Columns::Part::kValue) {
    std::vector<std::string> parts;
    for (Index k = inputs.first; k < inputs.end; ++k)
      parts.emplace_back(name_of(columns.input(k).part));
    return "dates, which give their " + join(parts);
  }
  if (const auto levels = columns.levels_of(inputs.first); !levels.empty()) {
    std::vector<std::string> names(levels.begin(), levels.end());
    const bool gaps = std::erase(names, "") > 0;
    return fmt::format("{} categories{}: {}", names.size(), gaps ? ", and missing" : "",
                       quote_some(names));
  }
  const Statistics& statistics = statistics_[starts[inputs.first]];
  const Index missing = data_.schema.missing[starts[inputs.first]];
  const std::string unit = columns.input(inputs.first).spelling.unit;
  if (missing == data_.train.rows) return "always missing";
  return fmt::format("{}{} from {:.6g} to {:.6g}, mean {:.4g}{}",
                     data_.options.needs.time_series ? "returns" : "numbers",
                     unit.empty() ? "" : " in " + quote(unit), statistics.lowest,
                     statistics.highest, statistics.mean(),
                     missing > 0 ? fmt::format("; {} missing", with_commas(missing)) : "");
}

std::string Diagnosis::description() const {
  const Columns& columns = data_.schema.columns;
  const Index count = std::ssize(columns.roles);
  std::string text;
  if (data_.train.external) {
    text = "  features that only the model reads\n";
  } else if (count == 0 || columns.sparse || columns.has_content() ||
             data_.train.shape.size() > 1) {
    text = fmt::format("  features from {:.6g} to {:.6g}{}\n",
                       std::ranges::min(statistics_, {}, &Statistics::lowest).lowest,
                       std::ranges::max(statistics_, {}, &Statistics::highest).highest,
                       columns.sparse
                           ? ", kept sparse: " + count_of(std::ssize(data_.train.numbers), "value")
                           : "");
  } else {
    const std::vector<Index> starts = columns.feature_starts();
    std::vector<Index> shown = row_numbers(count);
    std::erase_if(shown, [&](Index column) {
      return column >= kMostColumnsShown && columns.roles[column] >= 0;
    });
    std::size_t width = 0;
    for (const Index column : shown) width = std::max(width, columns.title(column).size());
    for (const Index column : shown) {
      text += fmt::format("  {:{}}  {}\n", columns.title(column), width,
                          describe_column(column, starts));
    }
    if (std::ssize(shown) < count)
      text += fmt::format("  and {}\n", count_of(count - std::ssize(shown), "more column"));
  }
  text += '\n';
  for (const Dataset* set : {&data_.train, &data_.validation, &data_.test}) {
    if (!set->origin.format.empty())
      text += fmt::format("{} is {}\n", set->source, set->origin.format);
  }
  if (data_.options.needs.time_series)
    text += data_.series.in_percent ? "Returns are in percent\n" : "Returns are fractions\n";
  if (!data_.schema.classes.empty()) text += "Classes: " + counts_text(data_.train.labels) + '\n';
  if (!data_.train.groups.empty()) text += "Groups: " + counts_text(data_.train.groups) + '\n';
  return text;
}

std::vector<std::string> Diagnosis::likely_mistakes() const {
  const Dataset& train = data_.train;
  std::vector<std::string> mistakes;
  const std::vector<std::string> names = data_.schema.feature_names();
  const auto report = [&](const std::string& fault, const auto& has_it) {
    std::vector<std::string> found;
    for (Index feature = 0; feature < train.width(); ++feature) {
      if (has_it(feature)) found.push_back(names[feature]);
    }
    if (!found.empty()) mistakes.push_back(fault + ": " + quote_some(found));
  };

  if (const std::vector<std::string> leaking = leaking_inputs(data_); !leaking.empty()) {
    mistakes.push_back(leak_warning(leaking));
  }
  const bool is_table = train.shape.size() == 1 && !train.sparse() && !train.external &&
                        !data_.schema.content.has_features();
  if (is_table) {
    report("features that never change",
           [&](Index k) { return statistics_[k].lowest == statistics_[k].highest; });
    report("features that are mostly missing",
           [&](Index k) { return 2 * data_.schema.missing[k] > train.rows; });
  }

  std::vector<std::uint64_t> known = row_hashes(train);
  std::ranges::sort(known);
  // Rows made of a few small numbers also coincide by chance. The share of duplicates within the
  // training set estimates that chance, so an overlap with another set is reported only if it
  // exceeds twice that share plus 1%.
  const auto different =
      static_cast<double>(std::unique(known.begin(), known.end()) - known.begin());
  known.resize(static_cast<std::size_t>(different));
  for (const Dataset* set : {&data_.validation, &data_.test}) {
    if (set->empty() || set->external) continue;
    const auto repeated = std::ranges::count_if(
        row_hashes(*set), [&](auto hash) { return std::ranges::binary_search(known, hash); });
    if (repeated > set->rows * (0.01 + 2 * (1 - different / train.rows))) {
      mistakes.push_back(
          fmt::format("{} of the {} in {} are training rows too, which flatters its scores",
                      with_commas(repeated), count_of(set->rows, "row"), set->source));
    }
    if (!is_table) continue;
    const std::vector<Statistics> own = statistics_of(*set);
    report("features that lie far from the training rows' in " + set->source +
               ", as if in other units",
           [&](Index k) {
             const double usual = statistics_[k].deviation();
             return usual > 0 && (std::abs(own[k].mean() - statistics_[k].mean()) > 3 * usual ||
                                  (own[k].count > 30 && own[k].deviation() > 0 &&
                                   own[k].deviation() < usual / 50));
           });
  }

  std::vector<std::string> rare;
  const auto rows = train.labels.rows_by_name();
  for (std::size_t code = 0; code < data_.schema.classes.size(); ++code) {
    if (rows[code].size() < 5) rare.push_back(data_.schema.classes[code]);
  }
  if (!rare.empty())
    mistakes.push_back("labels with fewer than 5 training rows, which may be misspelt: " +
                       quote_some(rare));
  return mistakes;
}

}  // namespace nestgrad
