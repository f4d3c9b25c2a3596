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
  /// "auto" leaves the choice to the problem, which makes it from the data.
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

struct Setting {
  Value value;
  /// Where it was given, such as "run.toml:3"; empty for the command line and for defaults.
  std::string origin;
  /// Given as `key.path` or `key.value`, so it leaves the rest of the key's table in force.
  bool keeps_table = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& value& origin& keeps_table;
  }
};

/// Values by dotted key. A data file or a schedule may be a scalar or a table; the table's `path`
/// or `value` is kept under the scalar's key, and its other entries below that key.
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
  /// Sets a key that is absent or "auto".
  void choose(const std::string& key, Value value);
  /// Removes a key and those below it.
  void erase(const std::string& key);
  /// Takes the other's entries in place of ours. A scalar replaces a whole table.
  void overlay(const Settings& other);

  const Setting* find(std::string_view key) const;
  /// These return the value of a key that is set, and whose type has been checked.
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

/// Whether `key` is `parent` or lies below it.
bool is_within(std::string_view key, std::string_view parent);

/// The table entry that a scalar under this key stands for: "path" or "value".
std::string_view principal_entry(std::string_view key);

}  // namespace nestgrad
