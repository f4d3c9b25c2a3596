#include "data/data_options.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "data/content/encoder.h"

namespace nestgrad {

void DataSource::declare(Options& option, std::string_view help) {
  paths.clear();
  if (option.has(key) && option.given(key).kind == Value::Kind::kList) {
    option(key, paths, help);
    if (paths.empty() || std::ranges::count(paths, "") > 0) option.refuse(key, "must list paths");
    const Index others = std::ssize(paths) - 1;
    path = others == 0 ? paths[0] : paths[0] + " and " + count_of(others, "other");
  } else {
    option(key, path, help);
  }
  if (option.has(key + ".names")) {
    option(key + ".names", names, "");
    if (names.size() != paths.size() || std::set(names.begin(), names.end()).size() != names.size())
      option.refuse(key + ".names", "must give each of a list of paths a name of its own");
  }
  if (option.has(key + ".labels")) option(key + ".labels", labels, "");
  if (option.has(key + ".rows")) {
    option(key + ".rows", rows, kNonNegative, "");
    if (rows.size() != 2 || rows[0] >= rows[1]) {
      option.refuse(key + ".rows", "must be [first, end], with first below end");
    }
  }
  if (path.empty() && (!labels.empty() || !rows.empty())) option.refuse(key, "needs a path");
}

void ImageOptions::declare(Options& option) {
  constexpr Range kSide{1, 65535};
  option("data.image_size", size, kSide, "Resize images to this side, or to [height, width]");
  if (size.size() > 2) option.refuse("data.image_size", "must be a number, or [height, width]");
  option("data.channels", channels, {0, 3}, "Make images grey (1) or colour (3); 0 leaves them");
  if (channels == 2) option.refuse("data.channels", "must be 1 for grey, or 3 for colour");
  option("data.shape", table_shape, kSide,
         "A table's rows are images of [height, width] or [height, width, channels]");
  if (table_shape.size() == 1 || table_shape.size() > 3) {
    option.refuse("data.shape", "must be [height, width] or [height, width, channels]");
  }
}

void TableOptions::declare(Options& option) {
  option("data.header", header, {"detect", "true", "false"},
         "Whether a table's first row names its columns");
  option("data.delimiter", delimiter,
         "The character between a table's cells, or tab or space; else detected");
  if (!delimiter.empty() &&
      (delimiter_character() == 0 || is_one_of(delimiter, {"\"", "\n", "\r"}))) {
    option.refuse("data.delimiter",
                  "must be one ASCII character other than a quote, or tab, or space");
  }
  option("data.encoding", encoding,
         "The encoding of text files, such as windows-1250; else detected");
  if (!encoding.empty() && !is_encoding(encoding)) {
    option.refuse("data.encoding",
                  "must name an encoding, such as UTF-8, windows-1250 or Shift_JIS");
  }
  option("data.sheet", sheet, "A workbook's sheet: a name, or a number from 0; else the largest");
  option("data.decimal", decimal, {"detect", "point", "comma"},
         "The decimal mark, which decides whether 1,234 is about one or over a thousand");
  option("data.date_order", date_order, {"detect", "day_first", "month_first"},
         "Whether 01/02/2024 is in February or in January");
}

char TableOptions::delimiter_character() const {
  if (delimiter == "tab" || delimiter == "\\t") return '\t';
  if (delimiter == "space") return ' ';
  return delimiter.size() == 1 && is_ascii(delimiter) ? delimiter[0] : '\0';
}

void SeriesOptions::declare(Options& option) {
  option("data.time", time, "A table's column of dates; else it is detected");
  option("data.asset", asset, "A long table's column that names the assets; else it is detected");
  option("data.value", value,
         "The column of each asset's price or return, such as Close; else it is detected");
  option("data.unit", unit, {"detect", "fractions", "percent"},
         "Whether a return of one hundredth is written as 0.01 or as 1");
}

void DataOptions::declare(Options& option) {
  train.declare(
      option,
      "The training rows: a path, a list of paths, or { path, labels, rows = [first, end] }");
  validation.declare(option, "The validation rows; for hyperclean, the trusted ones");
  test.declare(option, "Rows that are only scored");
  option("data.label", columns.label,
         "A table's label column: a name, or a number from 0 (-1 is the last)");
  option("data.group", columns.group, "A table's column that names each row's source or task");
  option("data.id", columns.id,
         "A table's column that is copied into every list of rows; else it is detected");
  option("data.ignore", columns.ignore, "A table's columns to leave out");
  option("data.numeric", columns.numeric,
         "A table's columns to take for numbers, whatever they look like");
  option("data.categorical", columns.categorical,
         "A table's columns to take for categories, whatever they look like");
  option("data.dates", columns.dates,
         "A table's columns to take for dates, whatever they look like");
  option("data.text", columns.text, "A table's columns of free text; else they are detected");
  option("data.images", columns.images,
         "A table's column with paths of images, relative to the table; else it is detected");
  option(
      "data.encoder", encoder,
      "A frozen network that turns text or images into features: auto, none, hf:NAME or timm:NAME");
  if (!is_one_of(encoder, {"auto", "none"}) && !encoder.starts_with("hf:") &&
      !encoder.starts_with("timm:")) {
    option.refuse("data.encoder", "must be auto, none, hf:NAME or timm:NAME");
  }
  option("data.exact_labels", exact_labels,
         "Keep labels apart that differ only by case or a final full stop");
  option("data.missing", missing, "Further values that mean 'missing'");
  table.declare(option);
  option("data.bad_rows", bad_rows, {"refuse", "skip"},
         "What to do with a row or an image that cannot be read; skipped.csv lists skipped ones");
  option("data.outliers", outliers, {"replace", "keep"},
         "What to do with a cell that lies far outside the training values of its column");
  option("data.rules", rules, {1, 2},
         "The edition of the rules that turn files into features; 1 is that of format 1");
  images.declare(option);
  option("data.scaling", scaling, {"detect", "pixels", "standard", "none", "channels"},
         "Centre each feature and divide it by 255, or by its deviation; leave it; or standardise "
         "each channel of an image");
  option("data.placement", placement, {"shared", "sharded"},
         "One copy of the data on each node, or on each rank its own rows of an HDF5 file");
}

void DataOptions::declare_for_needs(Options& option) {
  if (needs.reviews) {
    option("data.reviewed", reviewed, "Filled-in review files, whose rows become trusted");
  }
  if (needs.time_series) series.declare(option);
  if (!needs.classes) return;
  option("data.holdout_by", columns.holdout_by,
         "A table's column, such as a patient, whose rows are never split between training and "
         "scoring");
  option("data.time", columns.time,
         "A table's column of dates or numbers; the latest rows are held out");
  option("data.holdout", holdout, {0, 0.5},
         "The share of rows that the hold-out run leaves out, to be scored on; 0 for no such run");
}

bool DataOptions::may_encode() const {
  if (needs.is_for_prediction) return encoder != "none";
  if (encoder == "none" || !encoder_library().resolve || !needs.classes || sharded() ||
      needs.convolutional || needs.embedding == DataNeeds::Embedding::kAlways)
    return false;
  return encoder != "auto" || (needs.welcomes_encoder && images.size.empty() &&
                               images.channels == 0 && !has_first_rules());
}

bool DataOptions::embeds(const std::vector<Index>& shape) const {
  constexpr Index kWidestTable = 1000;
  if (needs.embedding != DataNeeds::Embedding::kForTables) {
    return needs.embedding == DataNeeds::Embedding::kAlways;
  }
  return shape.size() == 1 && shape[0] <= kWidestTable && !sharded();
}

bool is_path_key(std::string_view key) {
  if (key.ends_with(".labels")) key.remove_suffix(std::string_view(".labels").size());
  return is_one_of(key, {"data.train", "data.validation", "data.test", "data.reviewed",
                         "problem.bounds", "problem.holdings"});
}

}  // namespace nestgrad
