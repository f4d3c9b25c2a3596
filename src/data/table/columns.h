#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/notify.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// Describes how the columns of a table map to features, the label and the group.
///
/// Three numberings are involved. A "column" is a position in the file. A non-negative "role"
/// numbers only the columns that hold features. A "feature" is a position in the encoded row, where
/// a categorical column has been expanded into one feature for each of its levels.
struct Columns {
  /// The roles of columns that hold no features.
  static constexpr Index kIgnored = -1, kLabel = -2, kGroup = -3;

  /// The name of each column. It is empty if the table has no header.
  std::vector<std::string> names;
  /// The role of each column. It is empty if the data is not a table.
  std::vector<Index> roles;
  /// For each feature column, indexed by role, its categories in the order of their one-hot
  /// features. A numeric column has none, and the level "" stands for a missing cell. The whole
  /// vector is empty if no column is categorical.
  std::vector<std::vector<std::string>> levels = {};
  /// Whether the rows are kept in sparse form.
  bool sparse = false;
  /// Whether a categorical column is not expanded. Its one feature is then the number of its level,
  /// counted from 1, or 0 for any other value.
  bool coded = false;
  /// These lists of column numbers are used only during reading. They hold the date columns of a
  /// time series, which are ignored, and the columns that the user declared numeric or categorical.
  std::vector<Index> dates = {};
  std::vector<Index> numeric = {};
  std::vector<Index> categorical = {};

  /// Returns the number of feature columns, before categories are expanded.
  Index feature_count() const;
  bool has_levels() const;
  std::span<const std::string> levels_of(Index role) const;
  /// Returns the index of each feature column's first feature, followed by the total number of
  /// features.
  std::vector<Index> feature_starts() const;
  /// Returns the column's name in quotes, or its number if it has no name.
  std::string title(Index column) const;
  /// Returns "column 'age'" or "column 3", for use in a message.
  std::string describe(Index column) const;
  /// Returns a name for each feature: its column's name, or its column's number if there is no
  /// header. A one-hot feature is named like "colour=red".
  std::vector<std::string> feature_names() const;
};

/// The user's choice of columns. Each is given by name or by number. Numbers count from 0, and
/// negative numbers count back from -1 for the last column.
struct ColumnChoice {
  /// `label` and `group` are empty if there is no such column.
  std::string label;
  std::string group;
  std::vector<std::string> ignore;
  std::vector<std::string> numeric = {};
  std::vector<std::string> categorical = {};
  /// The date columns that the reader detected. They are ignored too.
  std::vector<Index> dates = {};
};

/// As ColumnChoice::label, this selects the last column that is neither the group nor ignored.
inline constexpr const char* kLastColumn = "-1";

/// Compares two column names, ignoring case and padding.
bool same_name(const std::string& a, const std::string& b);

/// Assigns roles to the `count` columns of a run's first table. `names` is empty if the table has
/// no header. Throws an InputError if a chosen column does not exist, or if no feature is left.
Columns choose_columns(std::vector<std::string> names, Index count, const ColumnChoice& choice,
                       const std::string& source, const Notify& notify);

/// Assigns roles to the `count` columns of a later table by matching them to the `first` table: by
/// name if both have headers, and otherwise by position. The label and group columns may be absent.
/// A missing feature column is an InputError. So is a column that `first` lacks, unless it is
/// listed in `ignore` or the table holds `new_rows` to predict.
Columns match_columns(std::vector<std::string> names, Index count, const Columns& first,
                      const std::vector<std::string>& ignore, bool new_rows,
                      const std::string& source, const Notify& notify);

}  // namespace nestgrad
