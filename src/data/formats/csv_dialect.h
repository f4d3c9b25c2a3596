#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// How a table is laid out, as judged from its first records.
struct CsvDialect {
  char delimiter = ',';
  Index columns = 0;
  /// Records above the table: a title or comments.
  Index preamble = 0;
  /// The cells of the table's first record, and whether they look like names.
  std::vector<std::string> first_record;
  bool looks_like_header = false;
  /// The next few records.
  std::vector<std::vector<std::string>> sample;
};

CsvDialect detect_dialect(std::string_view text, const std::string& source);

/// Whether a cell is empty, or one of the usual marks for a missing number, such as NA.
bool is_missing_mark(std::string_view cell);
/// Neither missing nor a number.
bool is_text_cell(std::string_view cell);

}  // namespace nestgrad
