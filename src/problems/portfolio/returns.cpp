#include "problems/portfolio/returns.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/interruption.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the shortest decimal that rounds to `value`. If the file held up to seven digits, this
/// recovers its number, so that returns in percent and as fractions agree to double precision.
double as_written(float value) {
  // A power of ten up to 1e22 is exact, so a whole number divided by it is a decimal's double.
  constexpr std::array kPowers{1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                               1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17};
  const double size = std::abs(value);
  if (!(size > 0)) return value;
  if (size >= 1e-8 && size < 1e5) {
    // Decimals of six digits are further apart than floats, so no shorter one is passed over.
    std::size_t power = 1;
    for (std::size_t k = 1; k < 13; ++k) power += size * kPowers[k] < 1e5 ? 1 : 0;
    for (; power < kPowers.size(); ++power) {
      // Adding 2^52 rounds to a whole number, with ties to the even one.
      const double decimal = (size * kPowers[power] + 0x1p52 - 0x1p52) / kPowers[power];
      if (static_cast<float>(decimal) == size) return std::copysign(decimal, value);
    }
  }
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
  return parse_number({text.data(), end}).value_or(value);
}

}  // namespace

Pages<double> returns_of(const Dataset& set) {
  constexpr Index kCellsOfATask = 1 << 16;
  if (set.empty()) return {};
  Pages<double> table(set.rows * set.width());
  parallel_for_ranges(std::ssize(table), kCellsOfATask, [&](Index first, Index end) {
    interruption_point();
    for (Index cell = first; cell < end; ++cell) table[cell] = as_written(set.at(0, cell, 0));
  });
  return table;
}

std::string date_of(const Dataset& set, Index period) {
  const std::vector<std::string>& dates = set.origin.dates;
  return dates.empty() || dates[period].empty() ? fmt::format("period {}", period + 1)
                                                : dates[period];
}

Pages<double> complete_rows(const Dataset& set, const std::vector<std::string>& assets,
                            const Notify& notify) {
  if (set.empty()) return {};
  Pages<double> table = returns_of(set);
  Eigen::Map<ReturnTable> returns(table.data(), set.rows, set.width());
  Eigen::ArrayXi gaps = Eigen::ArrayXi::Zero(returns.cols());
  Index kept = 0, asset = 0;
  for (Index row = 0; row < set.rows; ++row) {
    gaps += returns.row(row).array().isNaN().cast<int>();
    if (!returns.row(row).hasNaN()) returns.row(kept++) = returns.row(row);
  }
  if (kept < 2) {
    const std::string advice =
        gaps.maxCoeff(&asset) == 0
            ? ""
            : fmt::format("; {} lacks most, and data.ignore leaves it out", quote(assets[asset]));
    throw InputError(fmt::format("{} has {} without a missing return, and two are needed{}",
                                 set.source, count_of(kept, "row"), advice));
  }
  if (kept < set.rows) {
    notify(fmt::format("{}: dropped {} with missing returns, and kept {}", set.source,
                       count_of(set.rows - kept, "row"), with_commas(kept)));
  }
  table.resize(kept * returns.cols());
  return table;
}

}  // namespace nestgrad
