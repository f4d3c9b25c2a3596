#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The layout of a delimited text table, as inferred from its first records.
struct CsvDialect {
  /// A space stands for any run of spaces and tabs.
  char delimiter = ',';
  Index columns = 0;
  /// The number of records above the table, such as a title or comments.
  Index preamble = 0;
  /// The cells of the table's first record, and whether they look like column names.
  std::vector<std::string> first_record;
  bool looks_like_header = false;
  /// The records after the first that were used for the inference.
  std::vector<std::vector<std::string>> sample;
};

/// Infers the layout from the first 64 records. Throws an InputError if there is no record.
CsvDialect detect_dialect(std::string_view text, const std::string& source);

/// Returns whether a cell is empty or holds a common marker of a missing value, such as NA.
bool is_missing_mark(std::string_view cell);
/// Returns whether a cell is neither missing nor a number.
bool is_text_cell(std::string_view cell);

}  // namespace nestgrad
