#pragma once

#include <optional>
#include <string_view>

namespace nestgrad {

/// A number as people write it, such as "$1,234.50", "1.234,50 €", "1 234", "(12)" or "12 kg".
struct WrittenNumber {
  /// If the spelling is doubtful, this takes its mark for a decimal mark.
  double value = 0;
  /// The currency, percent sign or unit, if there is one. It is a part of the cell.
  std::string_view unit = {};
  /// The decimal mark that the spelling proves, or 0. "1,5" proves a comma, and so does
  /// "1.234.567".
  char decimal_mark = 0;
  /// The one mark of a spelling such as "1,234", which may also separate thousands; or 0.
  char doubtful_mark = 0;
  /// The point or comma that certainly separates thousands, or 0.
  char thousands_mark = 0;
};

/// Parses a cell without padding. Returns nullopt unless it holds one finite number.
std::optional<WrittenNumber> parse_written_number(std::string_view cell);

/// Returns whether a unit is a sign or a code of money.
bool is_currency(std::string_view unit);

/// Returns whether a unit, in lower case and in the singular, is a common one. Other endings of
/// numbers, as in the seat 19C, may be parts of a code.
bool is_common_unit(std::string_view unit);

}  // namespace nestgrad
