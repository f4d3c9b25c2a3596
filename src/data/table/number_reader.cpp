#include "data/table/number_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "data/formats/csv_dialect.h"

namespace nestgrad {

NumberReader::NumberReader(char delimiter, const std::vector<std::string>& missing)
    : delimiter_(delimiter), missing_texts_(missing) {
  for (const std::string& text : missing) {
    if (const auto number = parse_number(text)) missing_numbers_.push_back(*number);
  }
}

std::optional<float> NumberReader::read(std::string_view cell) {
  if (cell.size() > 1 && cell.ends_with('%')) cell = trim(cell.substr(0, cell.size() - 1));
  if (decimal_mark_ == 0) detect_decimal_mark(cell);
  if (const std::optional<double> number =
          parse_number(cell, decimal_mark_ == 0 ? '.' : decimal_mark_)) {
    if (std::count(missing_numbers_.begin(), missing_numbers_.end(), *number) > 0) return NAN;
    if (std::abs(*number) > std::numeric_limits<float>::max()) return std::nullopt;
    return static_cast<float>(*number);
  }
  if (is_missing_mark(cell) || is_listed(cell)) return NAN;
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") return word == "true" ? 1.0F : 0.0F;
  return std::nullopt;
}

bool NumberReader::is_listed(std::string_view cell) const {
  return std::count(missing_texts_.begin(), missing_texts_.end(), cell) > 0;
}

std::string NumberReader::label(std::string_view cell) const {
  const auto number = delimiter_ == ',' || cell.find(',') == std::string_view::npos
                          ? std::nullopt
                          : parse_number(cell, ',');
  return number ? fmt::format("{}", *number) : std::string(cell);
}

void NumberReader::detect_decimal_mark(std::string_view cell) {
  const auto at = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  if (at == cell.end() || !parse_number(cell, *at)) return;
  // In a comma-separated file, "1,234" more likely has a thousands separator than a decimal comma.
  const bool thousands = *at == ',' && delimiter_ == ',' && cell.end() - at == 4 &&
                         parse_number({cell.begin(), at}) != 0;
  if (!thousands) decimal_mark_ = *at;
}

}  // namespace nestgrad
