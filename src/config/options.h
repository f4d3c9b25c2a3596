#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "math/schedule.h"

namespace nestgrad {

/// The numbers that an option accepts.
struct Range {
  double lowest;
  double highest;
  bool excludes_lowest = false;
  bool excludes_highest = false;

  bool contains(double number) const;
  /// Returns a phrase for messages, such as "> 0" or "in (0, 1]".
  std::string text() const;
};

inline constexpr double kUnbounded = std::numeric_limits<double>::max();
inline constexpr Range kAnyNumber{-kUnbounded, kUnbounded};
inline constexpr Range kPositive{0, kUnbounded, true};
inline constexpr Range kNonNegative{0, kUnbounded};
inline constexpr Range kWeight{0, 1, true};        // (0, 1]
inline constexpr Range kShare{0, 1, false, true};  // [0, 1)
inline constexpr Range kBatchSize{1, 1e7};

/// Reads typed options from settings. Code declares an option by calling this object with the key,
/// the variable that holds the default, the accepted values and a help text. The call replaces the
/// variable's value by the given one, and throws an InputError if that is invalid. A key that is
/// absent or "auto" keeps the default.
///
/// The same declarations produce config.toml, the output of `init` and the reference of the keys.
class Options {
 public:
  struct Declaration {
    std::string key;
    /// If it is empty, the key is left out of `init` and of the reference.
    std::string help;
    /// The accepted values in words, such as "a number > 0".
    std::string rule;
    /// Whether the key was given as "auto".
    bool automatic = false;
    /// The accepted range. It is recorded only for a real number or a schedule.
    Range range = kAnyNumber;
    bool takes_schedule = false;
  };

  explicit Options(Settings given) : given_(std::move(given)) {}

  void operator()(const std::string& key, bool& flag, std::string_view help);
  void operator()(const std::string& key, Index& number, Range range, std::string_view help);
  void operator()(const std::string& key, double& number, Range range, std::string_view help);
  void operator()(const std::string& key, Schedule& schedule, Range range, std::string_view help);
  void operator()(const std::string& key, std::vector<Index>& list, Range range,
                  std::string_view help);
  /// Reads a text. A number is accepted too, and converted to text.
  void operator()(const std::string& key, std::string& text, std::string_view help);
  void operator()(const std::string& key, std::vector<std::string>& list, std::string_view help);
  /// Reads one of `choices`. If another value is given, `why` is added to the error message.
  void operator()(const std::string& key, std::string& choice,
                  const std::vector<std::string>& choices, std::string_view help,
                  const std::string& why = {});
  /// Reads an enumeration, whose values must be the indices of their names in `choices`.
  template <class Enum>
  requires std::is_enum_v<Enum>
  void operator()(const std::string& key, Enum& value, const std::vector<std::string>& choices,
                  std::string_view help) {
    std::string choice = choices[static_cast<std::size_t>(value)];
    (*this)(key, choice, choices, help);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (choices[i] == choice) value = static_cast<Enum>(i);
    }
  }
  /// Reads a number of steps, which may also be given in epochs, as in "2.5 epochs".
  void steps(const std::string& key, Index& number, Range range, std::string_view help);
  /// Reads a time in seconds, which may also be given as "H:MM:SS".
  void duration(const std::string& key, double& seconds, std::string_view help);

  /// Sets the run's length. Step and cosine schedules that are declared later take their default
  /// timing from it.
  void set_horizon(Index steps) { horizon_ = steps; }
  /// Sets the number of steps in an epoch, for the options that are declared later.
  void set_epoch(Index steps) { epoch_ = steps; }

  /// Returns whether the key was given, with a value other than "auto".
  bool has(std::string_view key) const;
  /// Returns the keys for which `has` is true.
  std::vector<std::string> given_keys() const;
  /// Returns the unchecked value of a key for which `has` is true.
  const Value& given(std::string_view key) const { return given_.find(key)->value; }
  bool is_automatic(std::string_view key) const { return given_.find(key) != nullptr && !has(key); }
  /// Throws an InputError that names the key, its value and where it was given.
  [[noreturn]] void refuse(const std::string& key, std::string_view rule) const;
  bool is_declared(std::string_view key) const { return resolved_.find(key) != nullptr; }
  /// Throws an InputError, which suggests the nearest known key, if `settings` has a key that was
  /// not declared.
  void refuse_unknown_keys(const Settings& settings) const;

  const std::vector<Declaration>& declarations() const { return declarations_; }
  /// Returns the value of every declared option.
  const Settings& resolved() const { return resolved_; }

 private:
  /// Records the declaration. Returns the given value, or null if the key is absent or "auto".
  const Value* declare(const std::string& key, std::string_view help, std::string rule);
  Index whole_number(const std::string& key, const Value& value, Range range) const;
  Index step_count(const std::string& key, const Value& value, Range range) const;
  std::string as_text(const std::string& key, const Value& value) const;
  /// Declares the keys of a schedule's table: its kind, and the parameters of that kind.
  void declare_shape(const std::string& key, Schedule& schedule);

  Settings given_;
  Settings resolved_;
  std::vector<Declaration> declarations_;
  Index horizon_ = 1;
  Index epoch_ = 1;
};

/// Default-constructs a struct that has a method `declare(Options&)`, and reads its options.
template <class Declared>
Declared read_options(Options& options) {
  Declared declared;
  declared.declare(options);
  return declared;
}

}  // namespace nestgrad
