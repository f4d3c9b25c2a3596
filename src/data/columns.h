#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Receives what the user should know, but that is no error.
using Notify = std::function<void(const std::string&)>;

/// What each column of a table is for.
struct Columns {
  /// A role is one of these, or a feature's position in a row.
  static constexpr Index kIgnored = -1, kLabel = -2, kGroup = -3;

  /// Empty if the table has no header.
  std::vector<std::string> names;
  /// Empty if the data is not a table.
  std::vector<Index> roles;
  /// Ignored columns that hold dates. Only the reader needs them.
  std::vector<Index> dates = {};

  Index feature_count() const;
  /// For a message: "column 'age'" or "column 3".
  std::string describe(Index column) const;
  /// The features' names, or their columns' numbers.
  std::vector<std::string> feature_names() const;
};

/// Columns as the user names them: by name, or by number from 0, or from -1 for the last.
struct ColumnChoice {
  /// Empty for none.
  std::string label;
  std::string group;
  std::vector<std::string> ignore;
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
