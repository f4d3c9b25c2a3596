#include "config/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/toml.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the prefix of an error message that says where a setting was given, such as "run.toml:3:
/// ".
std::string where(const Setting& setting) {
  return setting.origin.empty() ? "" : setting.origin + ": ";
}

/// Returns the items of a list. A single value counts as a list of one item.
std::vector<Value> items_of(const Value& value) {
  return value.kind == Value::Kind::kList ? value.list : std::vector<Value>(1, value);
}

/// Converts "H:MM:SS" to seconds. Returns nullopt if the text has another form.
std::optional<double> parse_clock_time(std::string_view text) {
  double seconds = 0;
  for (int field = 0; field < 3; ++field) {
    const std::size_t colon = text.find(':');
    const std::optional<double> number = parse_number(text.substr(0, colon));
    if (!number || *number < 0 || (colon == std::string_view::npos) != (field == 2)) return {};
    seconds = 60 * seconds + *number;
    text.remove_prefix(colon + 1);
  }
  return seconds;
}

}  // namespace

bool Range::contains(double number) const {
  return (excludes_lowest ? number > lowest : number >= lowest) &&
         (excludes_highest ? number < highest : number <= highest);
}

std::string Range::text() const {
  if (lowest == -kUnbounded) return "that is finite";
  if (highest == kUnbounded) return fmt::format("{} {}", excludes_lowest ? ">" : ">=", lowest);
  return fmt::format("in {}{}, {}{}", excludes_lowest ? '(' : '[', lowest, highest,
                     excludes_highest ? ')' : ']');
}

const Value* Options::declare(const std::string& key, std::string_view help, std::string rule) {
  const Setting* given = given_.find(key);
  const bool automatic = given != nullptr && given->value.is_auto();
  std::erase_if(declarations_, [&](const Declaration& earlier) { return earlier.key == key; });
  declarations_.push_back({key, std::string(help), std::move(rule), automatic});
  return given == nullptr || automatic ? nullptr : &given->value;
}

Index Options::whole_number(const std::string& key, const Value& value, Range range) const {
  const bool whole = value.kind == Value::Kind::kInteger ||
                     (value.kind == Value::Kind::kReal && std::abs(value.real) < 0x1p53 &&
                      value.real == std::floor(value.real));
  if (!whole || !range.contains(value.real)) refuse(key, "must be " + declarations_.back().rule);
  return value.kind == Value::Kind::kInteger ? value.integer : static_cast<Index>(value.real);
}

Index Options::step_count(const std::string& key, const Value& value, Range range) const {
  std::string_view text = value.text;
  if (text.ends_with("epochs")) text.remove_suffix(1);
  if (!text.ends_with("epoch")) return whole_number(key, value, range);
  text.remove_suffix(std::string_view("epoch").size());
  while (text.ends_with(' ')) text.remove_suffix(1);
  const double epochs = parse_number(text).value_or(NAN), steps = std::round(epochs * epoch_);
  return whole_number(key, epochs > 0 ? std::max(steps, 1.0) : epochs, range);
}

void Options::steps(const std::string& key, Index& number, Range range, std::string_view help) {
  if (const Value* value =
          declare(key, help, "a whole number " + range.text() + ", or \"N epochs\"")) {
    number = step_count(key, *value, range);
  }
  resolved_.set(key, number);
}

std::string Options::as_text(const std::string& key, const Value& value) const {
  if (value.kind == Value::Kind::kList) refuse(key, "must be " + declarations_.back().rule);
  return value.kind == Value::Kind::kText ? value.text : to_toml(value);
}

void Options::operator()(const std::string& key, bool& flag, std::string_view help) {
  if (const Value* value = declare(key, help, "true or false")) {
    if (value->kind != Value::Kind::kFlag) refuse(key, "must be true or false");
    flag = value->integer != 0;
  }
  resolved_.set(key, flag);
}

void Options::operator()(const std::string& key, Index& number, Range range,
                         std::string_view help) {
  if (const Value* value = declare(key, help, "a whole number " + range.text())) {
    number = whole_number(key, *value, range);
  }
  resolved_.set(key, number);
}

void Options::operator()(const std::string& key, double& number, Range range,
                         std::string_view help) {
  if (const Value* value = declare(key, help, "a number " + range.text())) {
    if (!value->is_number() || !range.contains(value->real)) {
      refuse(key, "must be " + declarations_.back().rule);
    }
    number = value->real;
  }
  declarations_.back().range = range;
  resolved_.set(key, number);
}

void Options::operator()(const std::string& key, Schedule& schedule, Range range,
                         std::string_view help) {
  (*this)(key, schedule.value, range, help);
  declarations_.back().rule += ", or a schedule";
  declarations_.back().takes_schedule = true;
  const auto& entries = given_.entries();
  const auto below = entries.upper_bound(key + '.');
  if (schedule.kind != Schedule::Kind::kConstant ||
      (below != entries.end() && is_within(below->first, key))) {
    declare_shape(key, schedule);
  }
}

void Options::declare_shape(const std::string& key, Schedule& schedule) {
  auto& option = *this;
  option(key + ".kind", schedule.kind, {"constant", "power", "step", "cosine"}, "");
  if (schedule.kind == Schedule::Kind::kPower) {
    option(key + ".offset", schedule.offset, kPositive, "");
    option(key + ".exponent", schedule.exponent, kNonNegative, "");
  } else if (schedule.kind == Schedule::Kind::kStep) {
    schedule.at = {horizon_ / 2, horizon_ - horizon_ / 4};
    if (const Value* at = declare(key + ".at", "", "a list of steps, or of \"N epochs\"")) {
      schedule.at.clear();
      for (const Value& item : items_of(*at)) {
        schedule.at.push_back(step_count(key + ".at", item, kNonNegative));
      }
    }
    resolved_.set(key + ".at", std::vector<Value>(schedule.at.begin(), schedule.at.end()));
    option(key + ".factor", schedule.factor, kWeight, "");
  } else if (schedule.kind == Schedule::Kind::kCosine) {
    schedule.horizon = horizon_;
    steps(key + ".horizon", schedule.horizon, kPositive, "");
    option(key + ".floor", schedule.floor, {0, 1}, "");
  }
}

void Options::operator()(const std::string& key, std::vector<Index>& list, Range range,
                         std::string_view help) {
  if (const Value* value = declare(key, help, "a list of whole numbers " + range.text())) {
    list.clear();
    for (const Value& item : items_of(*value)) list.push_back(whole_number(key, item, range));
  }
  resolved_.set(key, std::vector<Value>(list.begin(), list.end()));
}

void Options::operator()(const std::string& key, std::string& text, std::string_view help) {
  if (const Value* value = declare(key, help, "text")) text = as_text(key, *value);
  resolved_.set(key, text);
}

void Options::operator()(const std::string& key, std::vector<std::string>& list,
                         std::string_view help) {
  if (const Value* value = declare(key, help, "a list of texts or numbers")) {
    list.clear();
    for (const Value& item : items_of(*value)) list.push_back(as_text(key, item));
  }
  resolved_.set(key, std::vector<Value>(list.begin(), list.end()));
}

void Options::operator()(const std::string& key, std::string& choice,
                         const std::vector<std::string>& choices, std::string_view help,
                         const std::string& why) {
  if (const Value* value = declare(key, help, "one of " + join(choices))) {
    choice = as_text(key, *value);
    if (std::find(choices.begin(), choices.end(), choice) == choices.end()) {
      refuse(key, "must be " + declarations_.back().rule + (why.empty() ? "" : " (" + why + ")"));
    }
  }
  resolved_.set(key, choice);
}

void Options::duration(const std::string& key, double& seconds, std::string_view help) {
  if (const Value* value = declare(key, help, "seconds or \"H:MM:SS\"")) {
    seconds = value->is_number() ? value->real : parse_clock_time(value->text).value_or(-1);
    if (!kNonNegative.contains(seconds)) refuse(key, "must be " + declarations_.back().rule);
  }
  resolved_.set(key, seconds);
}

std::vector<std::string> Options::given_keys() const {
  std::vector<std::string> keys;
  for (const auto& entry : given_.entries()) {
    if (has(entry.first)) keys.push_back(entry.first);
  }
  return keys;
}

bool Options::has(std::string_view key) const {
  const Setting* given = given_.find(key);
  return given != nullptr && !given->value.is_auto();
}

void Options::refuse(const std::string& key, std::string_view rule) const {
  const Setting* given = given_.find(key);
  if (given == nullptr) throw InputError(fmt::format("{} {}", key, rule));
  throw InputError(fmt::format("{}{} = {}: {}", where(*given), key, to_toml(given->value), rule));
}

void Options::refuse_unknown_keys(const Settings& settings) const {
  std::vector<std::string> known;
  for (const Declaration& declaration : declarations_) known.push_back(declaration.key);
  for (const auto& [key, setting] : settings.entries()) {
    if (is_declared(key)) continue;
    // If the key merely lacks its section, as "steps" does, the full key is suggested.
    const auto same_name = std::find_if(known.begin(), known.end(), [&name = key](const auto& k) {
      return k.ends_with('.' + name);
    });
    throw InputError(fmt::format("{}unknown key {}; the nearest known key is '{}'", where(setting),
                                 quote(key),
                                 same_name != known.end() ? *same_name : nearest(key, known)));
  }
}

}  // namespace nestgrad
