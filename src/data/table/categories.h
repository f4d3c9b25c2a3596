#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/dataset.h"

namespace nestgrad {

/// One spelling for one label: without padding or single quotes, and 1.0 or +1 as 1.
std::string canonical_label(std::string_view text);

/// The same in lower case, and without a final full stop.
std::string folded_label(std::string_view text);

/// Gathers labels row by row.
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
  std::unordered_map<std::string, std::int32_t> code_of_spelling_;
  std::unordered_map<std::string, std::int32_t> code_of_name_;
};

/// The names that some row has, in the order of their first rows.
std::vector<std::string> names_in_use(const Categories& categories);
/// Sorts numbers by value, before texts, and drops repeats.
void sort_names(std::vector<std::string>& names);
/// The position of a name, or else of one that `folded_label` takes for it; -1 if there is none.
Index find_label(const std::vector<std::string>& names, std::string_view label);
/// Makes the codes refer to `names`, or be Categories::kUnknown.
void recode(Categories& categories, const std::vector<std::string>& names);

}  // namespace nestgrad
