#pragma once

#include <optional>
#include <string>
#include <string_view>

// Dates are held as whole seconds since the start of 1970, on the clock in which they were written.
// A time zone is passed over, since the local weekday and hour are what a model can use.

namespace nestgrad {

inline constexpr double kSecondsInADay = 86400;

/// The readings of a written date. They differ only for a spelling such as 01/02/2024, and one that
/// is impossible, as a thirteenth month is, is NaN.
struct WrittenDate {
  double day_first;
  double month_first;
};

/// Parses a cell such as 2024-01-31, 31.01.2024, 1/31/24, 31 Jan 2024 or 2024-01, with or without a
/// time. A time on its own falls on the first day of 1970.
std::optional<WrittenDate> parse_written_date(std::string_view cell);

/// Returns the start of a day, or NaN if there is no such day.
double seconds_of_day(int year, int month, int day);

/// Converts a spreadsheet's serial number, which counts days from the end of 1899.
double seconds_of_serial(double serial);

/// Formats a date as 2024-01-31, with the time unless that is midnight.
std::string iso_date(double seconds);

}  // namespace nestgrad
