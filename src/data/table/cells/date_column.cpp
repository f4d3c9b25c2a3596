#include "data/table/cells/date_column.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "data/table/cells/written_date.h"

namespace nestgrad {
namespace {

using Part = Columns::Part;

/// The way in which a column writes dates as numbers, which shows in their typical size.
class NumericDates {
 public:
  explicit NumericDates(std::span<const double> numbers) {
    std::vector<double> sizes;
    for (const double number : numbers) {
      if (!std::isnan(number)) sizes.push_back(std::abs(number));
    }
    if (sizes.empty()) return;
    std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
    typical_ = sizes[sizes.size() / 2];
    while (typical_ / ticks_in_a_second_ >= 1e10) ticks_in_a_second_ *= 1000;
  }

  bool is_serial() const { return typical_ < 1e5; }
  bool is_digits() const { return typical_ >= 1e7 && typical_ < 3e7; }
  bool is_unix_seconds() const { return typical_ >= 3e7 && ticks_in_a_second_ == 1; }

  /// Returns NaN if the number is no date of the years 1000 to 9999.
  double seconds(double number) const {
    double seconds = NAN;
    if (is_serial()) {
      seconds = seconds_of_serial(number);
    } else if (typical_ >= 3e7) {
      seconds = std::floor(number / ticks_in_a_second_);
    } else if (is_digits() && number >= 1e7 && number < 1e8 && number == std::floor(number)) {
      const auto digits = static_cast<int>(number);
      seconds = seconds_of_day(digits / 10000, digits / 100 % 100, digits % 100);
    }
    return seconds > -3.07e10 && seconds < 2.54e11 ? seconds : NAN;
  }

 private:
  double typical_ = 0;
  double ticks_in_a_second_ = 1;
};

/// Returns whether the labels depend on `values` beyond any doubt, by Pearson's chi-squared test.
bool tells_of_labels(std::span<const double> values, const std::vector<bool>& counted,
                     std::span<const std::int32_t> labels) {
  std::map<double, double> of_value;
  std::map<std::int32_t, double> of_label;
  std::map<std::pair<double, std::int32_t>, double> of_both;
  double rows = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!counted[row] || std::isnan(values[row])) continue;
    ++rows, ++of_value[values[row]], ++of_label[labels[row]], ++of_both[{values[row], labels[row]}];
  }
  double statistic = -rows;
  for (const auto& [both, count] : of_both) {
    statistic += rows * count * count / (of_value[both.first] * of_label[both.second]);
  }
  const double freedom = (std::ssize(of_value) - 1.0) * (std::ssize(of_label) - 1.0);
  return freedom > 0 && statistic > freedom + 6 * std::sqrt(2 * freedom);
}

bool varies(std::span<const double> values, const std::vector<bool>& counted) {
  double first = NAN;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!counted[row] || std::isnan(values[row])) continue;
    if (!std::isnan(first) && values[row] != first) return true;
    first = values[row];
  }
  return false;
}

bool numbers_the_rows(std::span<const double> seconds, const std::vector<bool>& counted) {
  Index rises = 0, falls = 0, steps = 0;
  double last = NAN;
  for (std::size_t row = 0; row < seconds.size(); ++row) {
    if (!counted[row] || std::isnan(seconds[row])) continue;
    steps += std::isnan(last) ? 0 : 1;
    rises += seconds[row] > last ? 1 : 0;
    falls += seconds[row] < last ? 1 : 0;
    last = seconds[row];
  }
  return std::max(rises, falls) == steps;
}

std::chrono::year_month_day calendar_of(double seconds) {
  const auto days = static_cast<int>(std::floor(seconds / kSecondsInADay));
  return std::chrono::sys_days(std::chrono::days(days));
}

}  // namespace

DateColumn::DateColumn(const NumberColumn& column, DateOrder given, DateOrder trained)
    : seconds(column.values().size(), NAN) {
  const NumericDates numeric(column.values());
  std::ranges::transform(column.values(), seconds.begin(),
                         [&](double number) { return numeric.seconds(number); });
  std::vector<double> month_first = seconds;
  Index for_day_first = 0, for_month_first = 0;
  if (!column.is_text.empty()) {
    column.cells.for_each([&](Index row, std::string_view cell) {
      const auto date = column.is_text[row] ? parse_written_date(cell) : std::nullopt;
      if (!date) return;
      seconds[row] = date->day_first;
      month_first[row] = date->month_first;
      for_day_first += std::isnan(date->month_first) ? 1 : 0;
      for_month_first += std::isnan(date->day_first) ? 1 : 0;
      if (!doubtful_row && date->day_first != date->month_first) doubtful_row = row;
    });
  }
  if (for_day_first > 9 * for_month_first) proven = DateOrder::kDayFirst;
  if (for_month_first > 9 * for_day_first) proven = DateOrder::kMonthFirst;
  const bool is_mixed = proven == DateOrder::kDetect && for_day_first > 0;
  DateOrder order = given != DateOrder::kDetect ? given : proven;
  if (order == DateOrder::kDetect && !is_mixed) order = trained;
  if (order != DateOrder::kDetect) doubtful_row.reset();
  if (order == DateOrder::kMonthFirst) seconds = std::move(month_first);
  for (Index row = 0; row < std::ssize(seconds); ++row) {
    const bool is_filled = column.has_text(row) || !std::isnan(column.values()[row]);
    if (is_filled && std::isnan(seconds[row]) && strays++ == 0) first_stray = row;
  }
}

std::vector<double> DateColumn::part(Part part) const {
  std::vector<double> values(seconds.size());
  std::ranges::transform(seconds, values.begin(), [part](double time) -> double {
    if (std::isnan(time) || part == Part::kAge) return time / kSecondsInADay;
    if (part == Part::kHour) {
      return std::floor((time - kSecondsInADay * std::floor(time / kSecondsInADay)) / 3600);
    }
    const std::chrono::year_month_day date = calendar_of(time);
    return part == Part::kMonth ? static_cast<unsigned>(date.month())
                                : std::chrono::weekday(date).iso_encoding();
  });
  return values;
}

bool are_numeric_dates(std::span<const double> numbers, DateHint hint) {
  constexpr std::size_t kFewestDifferent = 20;
  constexpr double kTwentyYears = 20 * 365 * kSecondsInADay;
  const NumericDates numeric(numbers);
  // Salaries and durations have the size of serial numbers, so those must be recent and close.
  const bool is_narrow =
      hint != DateHint::kStrong && (numeric.is_serial() || numeric.is_unix_seconds());
  const double earliest = seconds_of_day(is_narrow ? 2000 : 1910, 1, 1);
  const double latest = seconds_of_day(is_narrow ? 2035 : 2070, 1, 1);
  if (hint == DateHint::kNone && numeric.is_unix_seconds()) return false;
  const double grain = numeric.is_serial() || numeric.is_digits() ? 1 : 1000;
  Index count = 0, unlikely = 0;
  double first = latest, last = earliest;
  bool are_round = true;
  std::set<double> different;
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    if (hint == DateHint::kNone && std::fmod(number, grain) != 0) return false;
    const double seconds = numeric.seconds(number);
    ++count;
    if (!(seconds >= earliest && seconds < latest)) {
      if (++unlikely > 1 + std::ssize(numbers) / 50) return false;
      continue;
    }
    first = std::min(first, seconds), last = std::max(last, seconds);
    are_round = are_round && std::fmod(seconds, 1000) == 0;
    if (different.size() < kFewestDifferent) different.insert(number);
  }
  if (2 * unlikely >= count || (is_narrow && last - first > kTwentyYears)) return false;
  return hint != DateHint::kNone ||
         (unlikely <= 1 && !are_round && different.size() == kFewestDifferent);
}

std::vector<Part> useful_parts(const DateColumn& dates, const std::vector<bool>& counted,
                               std::span<const std::int32_t> labels, bool keeps_all) {
  const bool is_index = !keeps_all && numbers_the_rows(dates.seconds, counted);
  const bool has_days = std::ranges::any_of(dates.seconds, [](double time) {
    return !std::isnan(time) && calendar_of(time).day() != std::chrono::day(1);
  });
  std::vector<Part> parts;
  for (const Part part : {Part::kAge, Part::kWeekday, Part::kMonth, Part::kHour}) {
    const std::vector<double> values = dates.part(part);
    if (!varies(values, counted) || (part == Part::kWeekday && !has_days)) continue;
    // In a file that is sorted by class, the age and the month would give the label away.
    const bool cycles = part == Part::kWeekday || part == Part::kHour;
    if (!is_index || (cycles && tells_of_labels(values, counted, labels))) parts.push_back(part);
  }
  return parts;
}

}  // namespace nestgrad
