#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/formats/zip_archive.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// What an .xlsx workbook says outside the rows of its sheets.
struct Workbook {
  static constexpr const char* kMainPart = "xl/workbook.xml";

  struct Sheet {
    std::string name;
    /// The path of its XML file in the archive.
    std::string part;
    bool is_hidden;
  };
  /// How a style shows a number.
  enum class Shows { kNumber, kDate, kPercentage };

  /// Throws an InputError if the workbook is damaged or has no sheet.
  explicit Workbook(const ZipArchive& zip);

  std::vector<Sheet> sheets;
  /// The texts and the styles to which cells refer by number.
  std::vector<std::string> strings;
  std::vector<Shows> styles;
  bool starts_in_1904 = false;

 private:
  void read_strings(const ZipArchive& zip, const std::string& part);
  void read_styles(const ZipArchive& zip, const std::string& part);
};

/// Returns the whole number from 0 to a billion that an attribute holds, or -1.
Index index_in(std::string_view text);

}  // namespace nestgrad
