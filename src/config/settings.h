#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A TOML scalar or array.
struct Value {
  enum class Kind { kFlag, kInteger, kReal, kText, kList };

  // NOLINTBEGIN(google-explicit-constructor)
  Value() = default;
  Value(bool flag) : kind(Kind::kFlag), integer(flag ? 1 : 0) {}
  Value(int number) : Value(Index{number}) {}
  Value(Index number) : kind(Kind::kInteger), integer(number), real(static_cast<double>(number)) {}
  Value(double number) : kind(Kind::kReal), real(number) {}
  Value(std::string words) : text(std::move(words)) {}
  Value(const char* words) : text(words) {}
  Value(std::vector<Value> items) : kind(Kind::kList), list(std::move(items)) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_number() const { return kind == Kind::kInteger || kind == Kind::kReal; }
  /// The value "auto" asks for the key to be chosen from the data.
  bool is_auto() const { return kind == Kind::kText && text == "auto"; }
  bool operator==(const Value& other) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& kind& integer& real& text& list;
  }

  Kind kind = Kind::kText;
  Index integer = 0;
  double real = 0;
  std::string text;
  std::vector<Value> list;
};

/// The value of one key, and how it was given.
struct Setting {
  Value value;
  /// Where the value was given, such as "run.toml:3". It is empty for the command line and for
  /// defaults.
  std::string origin;
  /// Whether the value was given as `key.path` or `key.value`. An overlay then keeps the other
  /// entries of the key's table, which a plain scalar would remove.
  bool keeps_table = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& value& origin& keeps_table;
  }
};

/// A map from dotted keys, such as "solver.batch", to values that have not been checked yet.
///
/// A data file or a schedule may be given as a scalar or as a table. The table's entry `path` or
/// `value` is stored under the scalar's key, and its other entries below that key. So `data.train =
/// { path = "a.csv", rows = [0, 9] }` sets data.train and data.train.rows.
class Settings {
 public:
  using Entries = std::map<std::string, Setting, std::less<>>;

  Settings() = default;
  Settings(std::initializer_list<std::pair<std::string, Value>> values);

  void set(const std::string& key, Value value, std::string origin = {});
  /// Changes the value of a key that is set, and nothing else about it.
  void replace_value(const std::string& key, Value value) {
    entries_.at(key).value = std::move(value);
  }
  /// Sets the key only if it is absent or "auto".
  void choose(const std::string& key, Value value);
  /// Removes a key and all keys below it.
  void erase(const std::string& key);
  /// Adds the entries of `other`, which replace those of the same key. A scalar other than "auto"
  /// also removes the keys below it.
  void overlay(const Settings& other);

  /// Returns null if the key is not set.
  const Setting* find(std::string_view key) const;
  /// These return the value of a key. The key must be set, and its type must have been checked.
  double number(const std::string& key) const { return entries_.at(key).value.real; }
  Index integer(const std::string& key) const;
  const std::string& text(const std::string& key) const { return entries_.at(key).value.text; }
  const Entries& entries() const { return entries_; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& entries_;
  }

 private:
  Entries entries_;
};

/// Returns whether `key` is `parent` or lies below it, as "solver.batch" lies below "solver".
bool is_within(std::string_view key, std::string_view parent);

/// Returns the name of the table entry that a scalar under this key stands for: "path" for a data
/// file, and "value" for a schedule.
std::string_view principal_entry(std::string_view key);

}  // namespace nestgrad
