#include "config/settings.h"

#include <algorithm>

namespace nestgrad {

bool Value::operator==(const Value& other) const {
  return kind == other.kind && integer == other.integer && real == other.real &&
         text == other.text && list == other.list;
}

Settings::Settings(std::initializer_list<std::pair<std::string, Value>> values) {
  for (const auto& [key, value] : values) set(key, value);
}

void Settings::set(const std::string& key, Value value, std::string origin) {
  const std::size_t dot = key.rfind('.');
  const bool principal = std::count(key.begin(), key.end(), '.') == 2 &&
                         std::string_view(key).substr(dot + 1) == principal_entry(key);
  entries_[principal ? key.substr(0, dot) : key] = {std::move(value), std::move(origin), principal};
}

void Settings::choose(const std::string& key, Value value) {
  const Setting* given = find(key);
  if (given == nullptr || given->value.is_auto()) set(key, std::move(value));
}

void Settings::erase(const std::string& key) {
  entries_.erase(key);
  // The slash is the character after the dot.
  entries_.erase(entries_.lower_bound(key + '.'), entries_.lower_bound(key + '/'));
}

void Settings::overlay(const Settings& other) {
  // A key sorts before the keys below it, so erasing its table cannot remove an entry of `other`.
  for (const auto& [key, setting] : other.entries_) {
    if (!setting.keeps_table && !setting.value.is_auto()) erase(key);
    entries_[key] = setting;
  }
}

const Setting* Settings::find(std::string_view key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second;
}

Index Settings::integer(const std::string& key) const {
  const Value& value = entries_.at(key).value;  // A whole number may be written as 1e3.
  return value.kind == Value::Kind::kReal ? static_cast<Index>(value.real) : value.integer;
}

bool is_within(std::string_view key, std::string_view parent) {
  return key.starts_with(parent) && (key.size() == parent.size() || key[parent.size()] == '.');
}

std::string_view principal_entry(std::string_view key) {
  return is_within(key, "data") ? "path" : "value";
}

}  // namespace nestgrad
