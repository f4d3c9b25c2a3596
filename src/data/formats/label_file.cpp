#include "data/formats/label_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/idx.h"
#include "data/formats/image_records.h"
#include "data/formats/numpy.h"
#include "data/table/categories.h"
#include "data/table/formats/csv_records.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

Categories labels_in(std::string_view bytes, const std::string& path) {
  if (is_npy(bytes)) return parse_npy_labels(bytes, path);
  CategoryBuilder builder;
  if (is_idx(bytes)) {
    const Dataset labels = parse_idx(bytes, path);
    if (labels.width() != 1) throw InputError(path + " holds images, not labels");
    for (Index row = 0; row < labels.rows; ++row) builder.add_number(double{labels.at(row, 0, 1)});
  } else if (is_stl_labels(bytes)) {
    for (const char label : bytes) builder.add_number(static_cast<int>(label));
  } else {
    const std::string text = decode_text(bytes, path);
    if (text.find('\0') != std::string::npos) throw InputError(path + " is not a file of labels");
    for (CsvRecords records(text, {}); records.next();) {
      if (records.cells().size() != 1) {
        throw InputError(fmt::format("{}:{}: expected one label", path, records.line()));
      }
      builder.add(records.cells()[0]);
    }
  }
  return builder.finish();
}

}  // namespace

Categories parse_label_file(std::string_view bytes, const std::string& path, const Dataset& data) {
  Categories labels = labels_in(bytes, path);
  // One extra label at the top is a header, if it is not a number and occurs nowhere else.
  if (std::ssize(labels.codes) == data.rows + 1 && labels.codes[0] == 0 &&
      std::ranges::count(labels.codes, 0) == 1 && !parse_number(labels.names[0])) {
    labels.codes.erase(labels.codes.begin());
  }
  if (std::ssize(labels.codes) == data.rows) return labels;
  throw InputError(fmt::format("{} has {}, but {} has {}", path,
                               count_of(std::ssize(labels.codes), "label"), data.source,
                               count_of(data.rows, "row")));
}

}  // namespace nestgrad
