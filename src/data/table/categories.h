#pragma once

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

/// Returns the canonical label in lower case and without a final full stop, for loose comparison.
std::string folded_label(std::string_view text);

/// Builds Categories one row at a time. Texts that `spell` maps to the same name get the same code,
/// and codes are assigned in order of first appearance.
class CategoryBuilder {
 public:
  using Spelling = std::string (*)(std::string_view);

  explicit CategoryBuilder(Spelling spell = canonical_label) : spell_(spell) {}

  void add(std::string_view text);
  void add(double number);
  Categories finish() { return std::move(categories_); }

 private:
  Spelling spell_;
  Categories categories_;
  /// Caches the code of each raw text, so that `spell_` runs once for each distinct text.
  std::unordered_map<std::string, std::int32_t> code_of_spelling_;
  std::unordered_map<std::string, std::int32_t> code_of_name_;
};

/// Returns the names that occur in at least one row, in order of first appearance.
std::vector<std::string> names_in_use(const Categories& categories);
/// Sorts the names and removes duplicates. Numbers come first, by value, and then other texts.
void sort_names(std::vector<std::string>& names);
/// Returns the position of `label` in `names`, or -1. An exact match of the canonical label is
/// preferred; failing that, the names are compared through `folded_label`.
Index find_label(const std::vector<std::string>& names, std::string_view label);
/// Replaces the list of names, and updates the codes to match. A row whose name is not in the new
/// list gets Categories::kUnknown.
void recode(Categories& categories, const std::vector<std::string>& names);

}  // namespace nestgrad
