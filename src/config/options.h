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
  std::string text() const;
};

inline constexpr double kUnbounded = std::numeric_limits<double>::max();
inline constexpr Range kAnyNumber{-kUnbounded, kUnbounded};
inline constexpr Range kPositive{0, kUnbounded, true};
inline constexpr Range kNonNegative{0, kUnbounded};
inline constexpr Range kWeight{0, 1, true};
inline constexpr Range kShare{0, 1, false, true};
inline constexpr Range kBatchSize{1, 1e7};

/// Reads options from settings. Code declares an option once, with its key, default, rule and help,
/// by calling this object on the variable that holds the default. The declarations then serve
/// validation, config.toml, `init` and the reference page.
class Options {
 public:
  struct Declaration {
    std::string key;
    std::string help;
    std::string rule;
    bool automatic = false;
    /// Only of a real number.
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
  /// Text, or a number taken as text.
  void operator()(const std::string& key, std::string& text, std::string_view help);
  void operator()(const std::string& key, std::vector<std::string>& list, std::string_view help);
  /// `why` explains the choices in a refusal.
  void operator()(const std::string& key, std::string& choice,
                  const std::vector<std::string>& choices, std::string_view help,
                  const std::string& why = {});
  /// An enumeration whose values are the positions of `choices`.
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
  /// A number of steps, given as such or as "2.5 epochs".
  void steps(const std::string& key, Index& number, Range range, std::string_view help);
  /// Seconds, given as a number or as "H:MM:SS".
  void duration(const std::string& key, double& seconds, std::string_view help);

  /// The horizon of a cosine schedule that does not give one.
  void set_horizon(Index steps) { horizon_ = steps; }
  void set_epoch(Index steps) { epoch_ = steps; }

  /// Whether the key is set, to something other than "auto".
  bool has(std::string_view key) const;
  bool is_automatic(std::string_view key) const { return given_.find(key) != nullptr && !has(key); }
  /// Throws an InputError that names the key, its value and where it was given.
  [[noreturn]] void refuse(const std::string& key, std::string_view rule) const;
  bool is_declared(std::string_view key) const { return resolved_.find(key) != nullptr; }
  /// Throws if nothing declared one of the keys of `settings`.
  void refuse_unknown_keys(const Settings& settings) const;

  const std::vector<Declaration>& declarations() const { return declarations_; }
  /// The value of every declared option.
  const Settings& resolved() const { return resolved_; }

 private:
  /// Records the declaration, and returns the value given, if any.
  const Value* declare(const std::string& key, std::string_view help, std::string rule);
  Index whole_number(const std::string& key, const Value& value, Range range) const;
  Index step_count(const std::string& key, const Value& value, Range range) const;
  std::string as_text(const std::string& key, const Value& value) const;
  void declare_shape(const std::string& key, Schedule& schedule);

  Settings given_;
  Settings resolved_;
  std::vector<Declaration> declarations_;
  Index horizon_ = 1;
  Index epoch_ = 1;
};

/// The options of a struct that has `declare(Options&)`.
template <class Declared>
Declared read_options(Options& options) {
  Declared declared;
  declared.declare(options);
  return declared;
}

}  // namespace nestgrad
