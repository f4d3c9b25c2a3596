#pragma once

#include <fmt/core.h>

#include <cmath>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/dataset.h"

// Functions that normalize labels and other categorical text, and encode them as integers.

namespace nestgrad {

/// Returns the standard spelling of a label. Padding and enclosing single quotes are removed, and
/// numbers are reformatted, so that "1.0" and "+1" become "1". Numbers with leading zeros, such as
/// "007", and those of 1e15 or more keep their spelling.
std::string canonical_label(std::string_view text);

std::string without_full_stop(std::string label);
/// Returns the canonical label, `folded` and without a final full stop, for loose comparison.
std::string folded_label(std::string_view text);

/// Builds Categories one row at a time. Texts that `spell` maps to the same name get the same code,
/// and codes are assigned in order of first appearance.
class CategoryBuilder {
 public:
  using Speller = std::string (*)(std::string_view);

  explicit CategoryBuilder(Speller spell = canonical_label) : spell_(spell) {}

  void add(std::string_view text);
  /// Adds a row that has no category.
  void add_unknown() { categories_.codes.push_back(Categories::kUnknown); }
  void add_unless_empty(std::string_view text) { text.empty() ? add_unknown() : add(text); }
  /// Adds a number by all of its digits. NaN is no category.
  template <class Number>
  void add_number(Number number) {
    if constexpr (std::is_integral_v<Number>) {
      add(std::to_string(number));
    } else {
      std::isnan(number) ? add_unknown() : add(fmt::format("{}", number));
    }
  }
  Categories finish() { return std::move(categories_); }

 private:
  /// Lets a map with strings as keys be searched for a view, without a copy of it.
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  Speller spell_;
  Categories categories_;
  /// Caches the code of each raw text, so that `spell_` runs once for each distinct text.
  std::unordered_map<std::string, std::int32_t, TextHash, std::equal_to<>> code_of_spelling_;
  std::unordered_map<std::string, std::int32_t> code_of_name_;
};

/// Returns the names that occur in at least one row, in order of first appearance.
std::vector<std::string> names_in_use(const Categories& categories);
/// Sorts the names and removes duplicates. Numbers come first, by value, and then other texts.
void sort_names(std::vector<std::string>& names);
/// Returns the position of `label` in `names`, or -1. An exact match of the canonical label is
/// preferred; failing that, the names are compared through `folded_label`.
Index find_label(const std::vector<std::string>& names, std::string_view label);
/// Adds the rows of `more`, and merges the names that both have.
void append(Categories& categories, const Categories& more);
/// Changes every name, and merges those that become equal.
void rename(Categories& categories, const std::function<std::string(std::string_view)>& new_name);
/// Replaces the list of names, and updates the codes to match. A row whose name is not in the new
/// list gets Categories::kUnknown.
void recode(Categories& categories, const std::vector<std::string>& names);

}  // namespace nestgrad
