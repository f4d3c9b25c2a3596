#include "data/table/time_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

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

/// Returns whether the cells are numbers that index time. Either all are whole and at least 1000,
/// like years or 192607, or they are strictly monotonic and each is whole or at least 1000.
bool is_time_index(const std::vector<std::string>& cells) {
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const double number = parse_number(cell).value_or(NAN);
    if (!(number >= 1000 || (number >= 0 && number == std::floor(number)))) return false;
    numbers.push_back(number);
  }
  const auto is_strictly = [&](auto out_of_order) {
    return std::adjacent_find(numbers.begin(), numbers.end(), out_of_order) == numbers.end();
  };
  const auto is_stamp = [](double number) {
    return number >= 1000 && number == std::floor(number);
  };
  if (std::all_of(numbers.begin(), numbers.end(), is_stamp)) return true;
  // A few small whole numbers can be in order by chance, so at least eight are required.
  return numbers.size() >= 8 &&
         (is_strictly(std::greater_equal()) || is_strictly(std::less_equal()));
}

bool is_date_column(const std::string& name, std::vector<std::string> cells) {
  if (is_date_name(name)) return true;
  // If the table is short, its last row is among the cells, and may be a row of totals.
  if (cells.size() > 2) cells.pop_back();
  return !cells.empty() &&
         (std::all_of(cells.begin(), cells.end(), is_date_text) || is_time_index(cells));
}

/// A column of a time index, read in one order of the day and the month.
struct TimeReading {
  TimeReading(const Cells& cells, double WrittenDate::*order) {
    double last = 0;
    cells.for_each([&](Index row, std::string_view cell) {
      const std::optional<WrittenDate> date = parse_written_date(cell);
      const double time = date ? (*date).*order : parse_number(cell).value_or(NAN);
      has_dates = has_dates || date;
      if (!cell.empty()) filled.push_back(time);
      if (row > 0) trend += time > last ? 1 : time < last ? -1 : 0;
      // A row without a date stays beside the one before it.
      if (!std::isnan(time)) last = time;
      times.push_back(last);
    });
  }

  bool tells_rows_apart() const {
    return std::ranges::none_of(filled, [](double time) { return std::isnan(time); }) &&
           10 * std::set(filled.begin(), filled.end()).size() > 9 * times.size();
  }

  std::vector<double> times;
  std::vector<double> filled;
  /// How many more rows follow their predecessor in time than precede it.
  Index trend = 0;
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

std::vector<Index> time_index_columns(const CellTable& table) {
  constexpr Index kSampleRows = 63;
  const auto has_digit = [](std::string_view cell) { return std::ranges::any_of(cell, is_digit); };
  std::vector<Index> found;
  for (Index column = 0; column < table.width(); ++column) {
    std::vector<std::string> sample = table.columns[column].first(kSampleRows);
    if (!table.origin.bad_rows.empty()) std::erase(sample, "");
    if (!is_date_column(table.names.empty() ? "" : table.names[column], sample)) continue;
    found.push_back(column);
    if (sample.empty() || !has_digit(sample[0])) continue;
    table.columns[column].for_each([&](Index row, std::string_view cell) {
      if (cell.empty() || has_digit(cell)) return;
      throw InputError(
          fmt::format("{}: {} is no date; remove that row", table.place(row), quote(cell)));
    });
  }
  return found;
}

std::vector<double> times_of_rows(const CellTable& table, const std::vector<Index>& index) {
  std::optional<TimeReading> best, first;
  for (const Index column : index) {
    for (const auto order : {&WrittenDate::day_first, &WrittenDate::month_first}) {
      TimeReading reading(table.columns[column], order);
      if (!first) first = reading;
      // A count of the rows is in order too, but a date says more.
      const auto merit = [](const TimeReading& own) {
        return std::pair(own.has_dates, std::abs(own.trend));
      };
      if (reading.tells_rows_apart() && (!best || merit(reading) > merit(*best)))
        best = std::move(reading);
    }
  }
  if (best) return best->times;
  std::vector<double> times(first ? table.rows : 0);
  for (Index row = 0; row < std::ssize(times); ++row) times[row] = first->trend < 0 ? -row : row;
  return times;
}

}  // namespace nestgrad
