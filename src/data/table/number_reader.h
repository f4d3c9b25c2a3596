#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nestgrad {

/// Reads the numbers of one table, whose first fraction settles its decimal mark.
class NumberReader {
 public:
  /// Cells equal to one of `missing`, as text or as numbers, are missing. It must outlive this.
  NumberReader(char delimiter, const std::vector<std::string>& missing);

  /// NaN if the cell is missing; empty if it is no number.
  std::optional<float> read(std::string_view cell);
  bool is_listed(std::string_view cell) const;
  /// A label that is a fraction, with a point whatever the file's mark.
  std::string label(std::string_view cell) const;

 private:
  void settle_mark(std::string_view cell);

  char delimiter_;
  char mark_ = 0;
  const std::vector<std::string>& missing_texts_;
  std::vector<double> missing_numbers_;
};

}  // namespace nestgrad
