#include "data/table/time_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>

#include "base/text.h"
#include "data/table/cells/written_date.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

bool is_date_name(const std::string& name) {
  constexpr std::array<std::string_view, 12> kNames{"date",    "dates",  "datetime", "timestamp",
                                                    "time",    "period", "year",     "month",
                                                    "quarter", "week",   "yyyymm",   "yyyymmdd"};
  return std::count(kNames.begin(), kNames.end(), lower_case(name)) > 0;
}

/// The signs that a column indexes time, from the weakest on.
enum class TimeSign { kNone, kLargeWholeNumbers, kCount, kDates };

/// Numbers count time if they are strictly monotonic and each is whole or at least 1000. Whole
/// numbers from 1000 on may be years or stamps such as 192607 in any order, but also prices in yen.
TimeSign sign_of_numbers(const std::vector<std::string>& cells) {
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const double number = parse_number(cell).value_or(NAN);
    if (!(number >= 1000 || (number >= 0 && number == std::floor(number)))) return TimeSign::kNone;
    numbers.push_back(number);
  }
  const auto is_strictly = [&](auto out_of_order) {
    return std::adjacent_find(numbers.begin(), numbers.end(), out_of_order) == numbers.end();
  };
  const auto is_stamp = [](double number) {
    return number >= 1000 && number == std::floor(number);
  };
  // A few small whole numbers can be in order by chance, so at least eight are required.
  if (numbers.size() >= 8 && (is_strictly(std::greater_equal()) || is_strictly(std::less_equal())))
    return TimeSign::kCount;
  return std::ranges::all_of(numbers, is_stamp) ? TimeSign::kLargeWholeNumbers : TimeSign::kNone;
}

TimeSign sign_of_time(const std::string& name, std::vector<std::string> cells) {
  if (is_date_name(name)) return TimeSign::kDates;
  // If the table is short, its last row is among the cells, and may be a row of totals.
  if (cells.size() > 2) cells.pop_back();
  if (cells.empty() || is_numeric_ticker(cells[0])) return TimeSign::kNone;
  return std::ranges::all_of(cells, is_date_text) ? TimeSign::kDates : sign_of_numbers(cells);
}

/// Returns the start of the day that a number such as 20240131 or 202401 stands for, or NaN.
double seconds_of_stamp(double stamp) {
  if (stamp != std::floor(stamp) || stamp < 1e5 || stamp >= 3e7) return NAN;
  const int digits = static_cast<int>(stamp < 1e6 ? 100 * stamp + 1 : stamp);
  return digits / 10000 < 1000 || digits / 10000 >= 3000
             ? NAN
             : seconds_of_day(digits / 10000, digits / 100 % 100, digits % 100);
}

/// A column of a time index, read in one order of the day and the month.
struct TimeReading {
  TimeReading(const CellTable& table, Index own, double WrittenDate::*order) : column(own) {
    table.columns[column].for_each([&](Index /*row*/, std::string_view cell) {
      const std::optional<WrittenDate> date = parse_written_date(cell);
      times.push_back(date ? (*date).*order : parse_number(cell).value_or(NAN));
      has_dates = has_dates || date;
      if (!cell.empty()) filled.push_back(times.back());
    });
    const auto is_stamp = [](double time) { return !std::isnan(seconds_of_stamp(time)); };
    if (!has_dates && !filled.empty() && std::ranges::all_of(filled, is_stamp)) {
      std::ranges::transform(times, times.begin(), seconds_of_stamp);
      has_dates = true;
    }
    for (Index row = 0; row < table.rows; ++row) {
      // A row without a date stays beside the one before it.
      if (std::isnan(times[row])) times[row] = row == 0 ? 0 : times[row - 1];
      if (row == 0) continue;
      const double step = times[row] - times[row - 1];
      trend += step > 0 ? 1 : step < 0 ? -1 : 0;
      longest_step = std::max(longest_step, std::abs(step));
    }
  }

  bool tells_rows_apart() const {
    return std::ranges::none_of(filled, [](double time) { return std::isnan(time); }) &&
           10 * std::set(filled.begin(), filled.end()).size() > 9 * times.size();
  }
  /// A count of the rows is in order too, but a date says more. The first days of the months are in
  /// order with the day or the month first, but only one reading spaces them evenly.
  auto merit() const { return std::tuple(has_dates, std::abs(trend), -longest_step); }

  Index column;
  std::vector<double> times;
  std::vector<double> filled;
  /// How many more rows follow their predecessor in time than precede it.
  Index trend = 0;
  double longest_step = 0;
  bool has_dates = false;
};

}  // namespace

bool is_date_text(const std::string& cell) {
  constexpr std::array<std::string_view, 12> kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                                     "jul", "aug", "sep", "oct", "nov", "dec"};
  const std::string text = lower_case(cell);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  if (parse_number(text) || parse_number(text, ',') ||
      text.find_first_of("0123456789") == std::string::npos) {
    return false;
  }
  if (std::any_of(kMonths.begin(), kMonths.end(), has)) return true;
  return !text.starts_with('-') &&
         text.find_first_not_of("0123456789-/.:+ tzqmwap") == std::string::npos;
}

bool is_numeric_ticker(std::string_view cell) {
  const std::size_t dot = cell.find_first_not_of("0123456789");
  return dot >= 3 && dot != std::string_view::npos && dot + 1 < cell.size() && cell[dot] == '.' &&
         cell.size() - dot <= 4 && std::ranges::all_of(cell.substr(dot + 1), is_letter);
}

std::vector<Index> time_index_columns(const CellTable& table, const DataOptions& options) {
  constexpr Index kSampleRows = 63;
  const auto has_digit = [](std::string_view cell) { return std::ranges::any_of(cell, is_digit); };
  std::vector<TimeSign> signs;
  for (Index column = 0; column < table.width(); ++column) {
    std::vector<std::string> sample = table.columns[column].first(kSampleRows);
    if (!table.origin.bad_rows.empty()) std::erase(sample, "");
    signs.push_back(sign_of_time(table.names.empty() ? "" : table.names[column], sample));
  }
  if (const std::string& name = options.series.time; !name.empty()) {
    const Columns all{table.names, std::vector<Index>(table.width())};
    signs[find_column(all, name, "data.time", table.source)] = TimeSign::kDates;
  }
  std::vector<Index> found;
  const bool has_dates = std::ranges::count(signs, TimeSign::kDates) > 0;
  for (Index column = 0; column < table.width(); ++column) {
    if (signs[column] == TimeSign::kNone) continue;
    if (!table.names.empty() && !options.series.asset.empty() &&
        same_name(table.names[column], options.series.asset))
      continue;
    // Beside dates, large whole numbers are prices, and so is a short run of them that only rises.
    const bool may_be_prices = signs[column] == TimeSign::kLargeWholeNumbers ||
                               (signs[column] == TimeSign::kCount && column > 0 &&
                                parse_number(table.columns[column].at(0)) >= 1000);
    if (may_be_prices && (has_dates || !found.empty()) && !options.has_first_rules()) continue;
    found.push_back(column);
    if (!has_digit(table.columns[column].at(0))) continue;
    table.columns[column].for_each([&](Index row, std::string_view cell) {
      if (cell.empty() || has_digit(cell)) return;
      throw InputError(
          fmt::format("{}: {} is no date; remove that row", table.place(row), quote(cell)));
    });
  }
  return found;
}

void read_time_index(CellTable& table, const std::vector<Index>& index, DateOrder order) {
  if (index.empty()) return;
  std::vector<double WrittenDate::*> readings;
  if (order != DateOrder::kMonthFirst) readings.push_back(&WrittenDate::day_first);
  if (order != DateOrder::kDayFirst) readings.push_back(&WrittenDate::month_first);
  std::optional<TimeReading> best, first;
  for (const Index column : index) {
    for (const auto date_order : readings) {
      TimeReading reading(table, column, date_order);
      if (!first) first = reading;
      if (reading.tells_rows_apart() && (!best || reading.merit() > best->merit()))
        best = std::move(reading);
    }
  }
  Origin& origin = table.origin;
  origin.series.date_column = best ? best->column : index[0];
  origin.series.has_calendar = best && best->has_dates;
  origin.times.resize(table.rows);
  for (Index row = 0; row < table.rows; ++row)
    origin.times[row] = best ? best->times[row] : first->trend < 0 ? -row : row;
  origin.dates.assign(table.rows, "");
  for (const Index column : best ? std::vector{best->column} : index) {
    table.columns[column].for_each([&](Index row, std::string_view cell) {
      std::string& date = origin.dates[row];
      const bool has_clock = origin.series.has_calendar && cell.find(':') != std::string_view::npos;
      date.append(date.empty() ? "" : " ").append(has_clock ? iso_date(origin.times[row]) : cell);
    });
  }
}

}  // namespace nestgrad
