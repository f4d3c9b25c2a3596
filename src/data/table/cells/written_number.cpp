#include "data/table/cells/written_number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/text.h"

namespace nestgrad {
namespace {

constexpr std::array<std::string_view, 27> kCurrencies{
    "$",  "€",  "£",  "¥",   "₹",   "₽", "₩",   "₺",   "₪",   "₴",   "฿",   "US$", "R$", "A$",
    "C$", "kr", "zł", "USD", "EUR", "GBP", "JPY", "CHF", "CNY", "INR", "CAD", "AUD", "￥"};

/// Removes the first of `prefixes` with which the text starts, and returns it; or returns "".
template <class Prefixes = std::initializer_list<std::string_view>>
std::string_view take_prefix(std::string_view& text, const Prefixes& prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return prefix;
  }
  return {};
}

/// Removes an ordinary, no-break, narrow or thin space.
bool take_space(std::string_view& text) {
  return !take_prefix(text, {" ", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"}).empty();
}

/// Removes a sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const std::string_view sign = take_prefix(text, {"-", "+", "−"});
  return !sign.empty() && sign != "+";
}

/// Returns whether the mark at `at` may separate thousands, if it is the number's only mark.
bool may_group(std::string_view digits, std::size_t at) {
  return at >= 1 && at <= 3 && digits[0] != '0' && digits.size() == at + 4 &&
         std::all_of(digits.begin() + at + 1, digits.end(), is_digit);
}

/// Parses a number that has no grouping and no unit, with this decimal mark.
std::optional<WrittenNumber> parse_plain(std::string_view text, char mark) {
  const std::optional<double> value = parse_number(text, mark);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  WrittenNumber number{*value};
  if (!is_digit(text[0])) take_sign(text);
  if (const std::size_t at = text.find(mark); at != std::string_view::npos) {
    (may_group(text, at) ? number.doubtful_mark : number.decimal_mark) = mark;
  }
  return number;
}

/// Parses a number with separators of thousands. They must all be the same, and part groups of
/// three digits. As in India, the groups before the last may also have two.
std::optional<WrittenNumber> parse_grouped(std::string_view text) {
  const auto group_length = [&] { return std::ranges::find_if_not(text, is_digit) - text.begin(); };
  std::ptrdiff_t length = group_length();
  if (length < 1 || length > 3 || text[0] == '0' || length == std::ssize(text)) return std::nullopt;
  std::string digits(text.substr(0, length));
  text.remove_prefix(length);
  const auto marks = static_cast<std::size_t>(std::ranges::find_if(text, is_digit) - text.begin());
  const std::string_view separator = text.substr(0, marks);
  std::string_view rest = separator;
  if (!take_space(rest)) take_prefix(rest, {",", ".", "'", "’"});
  if (!rest.empty()) return std::nullopt;
  for (length = 0; text.starts_with(separator); text.remove_prefix(length)) {
    text.remove_prefix(separator.size());
    length = group_length();
    if (length != 3 && (length != 2 || separator != ",")) return std::nullopt;
    digits += text.substr(0, length);
  }
  const char mark = separator == "." || text.starts_with(',') ? ',' : '.';
  if (length != 3 || (!text.empty() && text[0] != mark)) return std::nullopt;
  const std::optional<double> value = parse_number(digits.append(text), mark);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  const bool has_mark = separator == "." || separator == ",";
  return WrittenNumber{.value = *value,
                       .decimal_mark = has_mark || !text.empty() ? mark : '\0',
                       .thousands_mark = has_mark ? separator[0] : '\0'};
}

bool is_unit(std::string_view text) {
  constexpr std::size_t kLongest = 12;
  const auto may_start = [](char letter) {
    return is_letter(letter) || static_cast<unsigned char>(letter) >= 0x80 || letter == '%' ||
           letter == '$';
  };
  return text.size() <= kLongest && may_start(text[0]) && std::ranges::all_of(text, [&](char c) {
           return may_start(c) || c == '/' || c == '.' || c == ' ';
         });
}

/// Parses what the usual spellings cannot: a number with brackets, a unit or grouping.
std::optional<WrittenNumber> parse_decorated(std::string_view text) {
  // Single quotes may enclose a number, and a spreadsheet puts one before a number that is text.
  if (!take_prefix(text, {"'"}).empty() && text.ends_with('\'')) text.remove_suffix(1);
  const auto take_brackets = [&] {
    if (!text.starts_with('(') || !text.ends_with(')')) return false;
    text = trim(text.substr(1, text.size() - 2));
    return true;
  };
  bool negative = take_brackets() || take_sign(text);
  std::string_view unit = take_prefix(text, kCurrencies);
  if (!unit.empty()) {
    while (take_space(text)) continue;
    // Accountants write zero as a dash.
    if (text == "-") return WrittenNumber{.unit = unit};
    negative = negative || take_brackets() || take_sign(text);
  }
  const std::size_t end = text.find_last_of("0123456789") + 1;
  if (end == 0 || !(is_digit(text[0]) || text[0] == '.' || text[0] == ',')) return std::nullopt;
  const std::string_view digits = text.substr(0, end);
  text.remove_prefix(end);
  if (!negative && (text == "-" || text.starts_with("- "))) negative = take_sign(text);
  while (take_space(text)) continue;
  if (!text.empty()) {
    if (!unit.empty() || !is_unit(text)) return std::nullopt;
    unit = text;
  }
  std::optional<WrittenNumber> number = parse_plain(digits, '.');
  if (!number) number = parse_plain(digits, ',');
  if (!number) number = parse_grouped(digits);
  if (!number) return std::nullopt;
  number->unit = unit;
  if (negative) number->value = -number->value;
  return number;
}

}  // namespace

std::optional<WrittenNumber> parse_written_number(std::string_view cell) {
  if (const std::optional<WrittenNumber> number = parse_plain(cell, '.')) return number;
  if (!cell.ends_with('-') && std::ranges::none_of(cell, is_digit)) return std::nullopt;
  return parse_decorated(cell);
}

bool is_currency(std::string_view unit) { return std::ranges::count(kCurrencies, unit) > 0; }

bool is_common_unit(std::string_view unit) {
  return is_currency(unit) ||
         is_one_of(unit, {"",        "%",       "k",     "b",    "bn",  "mn", "mio", "thousand",
                          "million", "billion", "mg",    "g",    "kg",  "t",  "lb",  "oz",
                          "mm",      "cm",      "m",     "km",   "in",  "ft", "mi",  "ml",
                          "l",       "ms",      "s",     "sec",  "min", "h",  "hr",  "hour",
                          "day",     "week",    "month", "year", "kb",  "mb", "gb",  "tb"});
}

}  // namespace nestgrad
