#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nestgrad {

/// Parses the numeric cells of one table. The first number with a fractional part decides whether
/// the table uses a decimal point or a decimal comma.
class NumberReader {
 public:
  /// A cell counts as missing if it equals an entry of `missing`, as text or as a number. `missing`
  /// must outlive this object.
  NumberReader(char delimiter, const std::vector<std::string>& missing);

  /// Returns the cell's value, NaN if it is missing, or nullopt if it is not a number that a float
  /// can hold. "true" and "false" are 1 and 0, and a trailing percent sign is dropped.
  std::optional<float> read(std::string_view cell);
  /// Returns whether the cell's text is an entry of `missing`.
  bool is_listed(std::string_view cell) const;
  /// Returns the cell as a label. A number with a decimal comma is rewritten with a point, unless
  /// the comma is also the delimiter.
  std::string label(std::string_view cell) const;

 private:
  void detect_decimal_mark(std::string_view cell);

  char delimiter_;
  /// The decimal mark, or 0 while it is not yet known.
  char decimal_mark_ = 0;
  const std::vector<std::string>& missing_texts_;
  std::vector<double> missing_numbers_;
};

}  // namespace nestgrad
