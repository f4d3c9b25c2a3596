#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/table/cells/number_column.h"
#include "data/table/columns.h"

namespace nestgrad {

/// A column whose cells have been read as dates.
struct DateColumn {
  /// Reads texts such as 2024-01-31, and numbers: a spreadsheet's serial numbers, digits such as
  /// 20240131, or Unix times in any unit. A spelling such as 01/02/2024 is read in the `given`
  /// order, else in the order that other cells prove, and else in the `trained` one.
  DateColumn(const NumberColumn& column, DateOrder given, DateOrder trained);

  /// Returns one part of every date, or NaN. The age is in days since 1970, and Monday is 1.
  std::vector<double> part(Columns::Part part) const;

  /// Each row's date, as in written_date.h, or NaN.
  std::vector<double> seconds;
  /// The order that the cells prove, or kDetect.
  DateOrder proven = DateOrder::kDetect;
  /// The first row whose date depends on an order that is not known.
  std::optional<Index> doubtful_row;
  /// The number of cells that are neither missing nor dates, and the row of the first.
  Index strays = 0;
  Index first_stray = 0;
};

/// How much a column's name says that it holds dates. "birth date" does, and "time" may.
enum class DateHint { kNone, kWeak, kStrong };

/// Returns whether a column's numbers stand for dates. The weaker the hint, the less they may look
/// like measurements.
bool are_numeric_dates(std::span<const double> numbers, DateHint hint);

/// Returns the parts of the dates that are worth features, judging by the rows that are `counted`.
/// Dates that only rise or only fall number the rows. Of those, only a weekday or an hour that
/// tells something of the `labels` is kept, unless `keeps_all` is set.
std::vector<Columns::Part> useful_parts(const DateColumn& dates, const std::vector<bool>& counted,
                                        std::span<const std::int32_t> labels, bool keeps_all);

}  // namespace nestgrad
