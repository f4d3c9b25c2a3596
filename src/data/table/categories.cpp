#include "data/table/categories.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "base/text.h"
#include "base/unicode.h"

namespace nestgrad {

std::string canonical_label(std::string_view text) {
  text = trim(text);
  if (text.size() > 2 && text.front() == '\'' && text.back() == '\'') {
    text = trim(text.substr(1, text.size() - 2));
  }
  const std::optional<double> number = parse_number(text);
  const bool identifier = text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
  if (!number || identifier || !(std::abs(*number) < 1e15)) return std::string(text);
  // Adding 0.0 turns -0 into 0.
  return fmt::format("{}", *number + 0.0);
}

std::string without_full_stop(std::string label) {
  if (label.size() < 2 || !label.ends_with('.') || label.ends_with("..")) return label;
  return std::string(trim(std::string_view(label).substr(0, label.size() - 1)));
}

std::string folded_label(std::string_view text) {
  return without_full_stop(folded(canonical_label(text)));
}

Index find_label(const std::vector<std::string>& names, std::string_view label) {
  auto found = std::ranges::find(names, canonical_label(label));
  if (found == names.end()) found = std::ranges::find(names, folded_label(label), folded_label);
  return found == names.end() ? -1 : found - names.begin();
}

void CategoryBuilder::add(std::string_view text) {
  auto spelling = code_of_spelling_.find(text);
  if (spelling == code_of_spelling_.end()) {
    const auto next = static_cast<std::int32_t>(categories_.names.size());
    const auto [name, is_new_name] = code_of_name_.try_emplace(spell_(text), next);
    if (is_new_name) categories_.names.push_back(name->first);
    spelling = code_of_spelling_.emplace(text, name->second).first;
  }
  categories_.codes.push_back(spelling->second);
}

std::vector<std::string> names_in_use(const Categories& categories) {
  std::vector<bool> seen(categories.names.size());
  std::vector<std::string> names;
  for (const std::int32_t code : categories.codes) {
    if (code == Categories::kUnknown || seen[code]) continue;
    seen[code] = true;
    names.push_back(categories.names[code]);
  }
  return names;
}

void sort_names(std::vector<std::string>& names) {
  const auto key = [](const std::string& name) {
    const double number = parse_number(name).value_or(NAN);
    return std::pair<double, const std::string&>(
        std::isnan(number) ? std::numeric_limits<double>::infinity() : number, name);
  };
  std::sort(names.begin(), names.end(),
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

void append(Categories& categories, const Categories& more) {
  const auto known = static_cast<std::int32_t>(categories.names.size());
  categories.names.insert(categories.names.end(), more.names.begin(), more.names.end());
  for (const std::int32_t code : more.codes)
    categories.codes.push_back(code == Categories::kUnknown ? code : known + code);
  rename(categories, [](std::string_view name) { return std::string(name); });
}

void rename(Categories& categories, const std::function<std::string(std::string_view)>& new_name) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (std::string& name : categories.names) {
    name = new_name(name);
    if (seen.insert(name).second) names.push_back(name);
  }
  recode(categories, names);
}

void recode(Categories& categories, const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, std::int32_t> position;
  for (const std::string& name : names) position.emplace(name, position.size());
  std::vector<std::int32_t> new_code;
  for (const std::string& name : categories.names) {
    const auto found = position.find(name);
    new_code.push_back(found == position.end() ? Categories::kUnknown : found->second);
  }
  for (std::int32_t& code : categories.codes) {
    if (code != Categories::kUnknown) code = new_code[code];
  }
  categories.names = names;
}

}  // namespace nestgrad
