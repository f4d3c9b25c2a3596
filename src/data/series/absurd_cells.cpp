#include "data/series/absurd_cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/interruption.h"
#include "base/text.h"
#include "data/series/asset_values.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// The largest gain that is believed, as a fraction.
constexpr double kLargestGain = 20;

constexpr const char* kMissingAdvice = "data.missing marks a value as missing";

[[noreturn]] void refuse_cell(const Periods& periods, Index row, Index asset,
                              const std::string& reason, std::string_view more_advice = "") {
  throw InputError(fmt::format("{}, {}; {}, {}and data.outliers = \"keep\" takes all as they are",
                               periods.cell_text(row, asset), reason, kMissingAdvice, more_advice));
}

/// Returns whether a number is written with nines alone, as codes for a missing value are.
bool is_all_nines(float value) {
  return std::abs(value) >= 99 &&
         fmt::format("{}", value).find_first_not_of("-.9") == std::string::npos;
}

/// Returns the factor by which a price is beyond both neighbours, or less than 1 if it is between.
double height_of_spike(double before, double price, double after) {
  return std::max(price / std::max(before, after), std::min(before, after) / price);
}

/// `rows` are those in which the asset has a price. A real leap or crash lasts, while a mistyped
/// price is undone by the next one.
void refuse_leaps(const Periods& prices, Index asset, const std::vector<Index>& rows) {
  constexpr double kLowestSpike = 5, kLowestSpikeOfNines = 1.5;
  const Index last = std::ssize(rows) - 1;
  for (Index k = 0; k <= last && last > 0; ++k) {
    const float price = prices.at(rows[k], asset);
    const double before = prices.at(rows[k > 0 ? k - 1 : 1], asset);
    const double after = prices.at(rows[k < last ? k + 1 : k - 1], asset);
    const double height = height_of_spike(before, price, after);
    const bool is_code = height > kLowestSpikeOfNines && is_all_nines(price);
    if (k == 0) {
      // If the third price agrees with the first, the second is the mistake.
      const double third = prices.at(rows[std::min<Index>(2, last)], asset);
      if ((is_code || height > 1 + kLargestGain) &&
          height_of_spike(after, price, third) > kLowestSpikeOfNines)
        refuse_cell(prices, rows[k], asset, fmt::format("but the next price is {:.7g}", after));
    } else if (k < last && (is_code || height > kLowestSpike)) {
      refuse_cell(prices, rows[k], asset,
                  fmt::format("between the prices {:.7g} and {:.7g}", before, after));
    } else if (is_code || (price / before > 1 + kLargestGain && rows[k] - rows[k - 1] < 10)) {
      refuse_cell(prices, rows[k], asset, fmt::format("but the price before is {:.7g}", before));
    }
  }
}

/// The tails of simulated returns have no bound, so an extreme return is believed if enough others
/// lead up to it.
class ReturnTails {
 public:
  /// Only returns of at least the size `whole` may be asked about.
  ReturnTails(const Periods& returns, double whole, double offset) {
    for (const float cell : returns.set.numbers) {
      if (std::abs(cell - offset) >= whole / kReach) values_.push_back(cell - offset);
    }
    std::ranges::sort(values_);
  }

  bool lead_up_to(double value) const {
    constexpr Index kFewestOthers = 5;
    const double low = std::min(value, value / kReach), high = std::max(value, value / kReach);
    return std::ranges::lower_bound(values_, high) - std::ranges::upper_bound(values_, low) >=
           kFewestOthers;
  }

 private:
  static constexpr double kReach = 5;

  std::vector<double> values_;
};

}  // namespace

void refuse_absurd_prices(const Periods& prices, bool is_strict) {
  for (Index asset = 0; asset < prices.width(); ++asset) {
    interruption_point();
    std::vector<Index> rows;
    for (Index row = 0; row < prices.set.rows; ++row) {
      if (prices.at(row, asset) > 0) rows.push_back(row);
      if (!(prices.at(row, asset) <= 0)) continue;
      throw InputError(fmt::format("{}, but a price must be above 0; {}",
                                   prices.cell_text(row, asset), kMissingAdvice));
    }
    if (is_strict) refuse_leaps(prices, asset, rows);
  }
}

void refuse_absurd_returns(const Periods& returns, double whole, double offset) {
  const ReturnSizes sizes(returns.set);
  // Scenarios of profit and loss have no bound, and their losses often come near 100.
  const double lowest = sizes.large_loss + offset < 0.75 * whole ? -whole : -HUGE_VAL;
  const double far = 10 * sizes.large;
  std::unique_ptr<ReturnTails> tail;
  const auto is_in_tail = [&](double value) {
    if (!tail) tail = std::make_unique<ReturnTails>(returns, whole, offset);
    return tail->lead_up_to(value);
  };
  for (Index row = 0; row < returns.set.rows; ++row) {
    interruption_point();
    for (Index asset = 0; asset < returns.width(); ++asset) {
      const float cell = returns.at(row, asset);
      const double size = std::abs(cell - offset);
      if (cell - offset < lowest && !is_in_tail(cell - offset)) {
        refuse_cell(
            returns, row, asset, "a loss of more than 100%",
            whole == 1 && offset == 0 ? "data.unit = \"percent\" reads it in percent, " : "");
      }
      if (size > far &&
          (is_all_nines(cell) || (size > kLargestGain * whole && !is_in_tail(cell - offset))))
        refuse_cell(returns, row, asset, "a return far beyond all others");
    }
  }
}

void mention_extreme_returns(const Periods& returns, double whole, bool were_prices,
                             const Notify& notify) {
  // A split of two for one looks like a loss of about half.
  const double far = 4 * ReturnSizes(returns.set).large;
  const double low = -std::max(far, 0.4 * whole), high = std::max(far, 0.9 * whole);
  const auto extremity = [&](double value) {
    return std::abs(std::log(std::max(1 + value / whole, 1e-9)));
  };
  const Pages<float>& cells = returns.set.numbers;
  Index count = 0, worst = 0;
  for (Index cell = 0; cell < std::ssize(cells); ++cell) {
    if (!(cells[cell] < low || cells[cell] > high)) continue;
    if (count++ == 0 || extremity(cells[cell]) > extremity(cells[worst])) worst = cell;
  }
  if (count == 0) return;
  const Index row = worst / returns.width();
  const Origin& origin = returns.set.origin;
  notify(fmt::format(
      "{}: {} has a return of {:+.0f}% {}, which is taken as real{}{}", returns.set.source,
      quote(returns.assets[worst % returns.width()]), 100 * cells[worst] / whole,
      origin.dates.empty() ? "at " + returns.set.place(row) : "on " + origin.dates[row],
      count > 1 ? fmt::format(", with {} as far out", count_of(count - 1, "other")) : "",
      were_prices ? "; if it is a split, give adjusted prices" : ""));
}

}  // namespace nestgrad
