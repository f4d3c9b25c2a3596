#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/notify.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// What each column of a table is for.
struct Columns {
  /// A role is one of these, or the column's position among the feature columns.
  static constexpr Index kIgnored = -1, kLabel = -2, kGroup = -3;

  /// Empty if the table has no header.
  std::vector<std::string> names;
  /// Empty if the data is not a table.
  std::vector<Index> roles;
  /// Empty, or for each feature column its categories, each of which is a feature; a column of
  /// numbers has none. The empty name stands for a missing cell.
  std::vector<std::vector<std::string>> levels = {};
  /// Whether the rows stay sparse.
  bool sparse = false;
  /// Only the reader needs these: ignored columns of dates, and those whose kind the user gave.
  std::vector<Index> dates = {};
  std::vector<Index> numeric = {};
  std::vector<Index> categorical = {};

  /// Of feature columns.
  Index feature_count() const;
  bool has_levels() const;
  std::span<const std::string> levels_of(Index role) const;
  /// Where each feature column starts in a row of features, and then that row's width.
  std::vector<Index> feature_starts() const;
  /// Its name in quotes, or else its number.
  std::string title(Index column) const;
  /// For a message: "column 'age'" or "column 3".
  std::string describe(Index column) const;
  /// The features' names, or their columns' numbers; a category's is like "colour=red".
  std::vector<std::string> feature_names() const;
};

/// Columns as the user names them: by name, or by number from 0, or from -1 for the last.
struct ColumnChoice {
  /// Empty for none.
  std::string label;
  std::string group;
  std::vector<std::string> ignore;
  std::vector<std::string> numeric = {};
  std::vector<std::string> categorical = {};
  /// Found, not named, and left out too.
  std::vector<Index> dates = {};
};

/// As a label, the last column that is not the group or ignored.
inline constexpr const char* kLastColumn = "-1";

/// Names match whatever their case.
bool same_name(const std::string& a, const std::string& b);

/// The roles in the first table of a run. `names` is empty if it has no header.
Columns choose_columns(std::vector<std::string> names, Index count, const ColumnChoice& choice,
                       const std::string& source, const Notify& notify);

/// The roles in a further table: by name if both have headers, and otherwise by position. Its label
/// and group may be absent. Other columns that `first` lacks are refused, unless `ignore` names
/// them or these are `new_rows` to predict.
Columns match_columns(std::vector<std::string> names, Index count, const Columns& first,
                      const std::vector<std::string>& ignore, bool new_rows,
                      const std::string& source, const Notify& notify);

}  // namespace nestgrad
