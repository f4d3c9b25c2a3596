#include "data/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/shape.h"
#include "base/text.h"
#include "data/formats/csv.h"
#include "data/formats/csv_records.h"
#include "data/formats/file_bytes.h"
#include "data/formats/idx.h"
#include "data/formats/image_records.h"
#include "data/formats/libsvm.h"
#include "data/formats/numpy.h"
#include "data/formats/signatures.h"
#include "data/image/image_folder.h"
#include "data/image/resize.h"
#include "data/schema.h"
#include "data/table/categories.h"
#include "data/table/column_kinds.h"
#include "data/table/dates.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::string read_or_recall(const std::string& path, const DataOptions& options) {
  if (!options.piped || std::filesystem::is_regular_file(path)) return read_bytes(path);
  if (!options.piped->contains(path)) options.piped->emplace(path, read_bytes(path));
  return options.piped->at(path);
}

/// Reads one label for each row of `data` from an IDX, NumPy or STL-10 file, or from a text file
/// with a label on each line and an optional header.
Categories read_labels(const std::string& path, const Dataset& data, const DataOptions& options) {
  std::string bytes = read_or_recall(path, options);
  CategoryBuilder builder;
  if (is_idx(bytes)) {
    const Dataset labels = parse_idx(bytes, path);
    if (labels.width() != 1) throw InputError(path + " holds images, not labels");
    for (Index row = 0; row < labels.rows; ++row) builder.add(labels.at(row, 0, 1));
  } else if (is_npy(bytes)) {
    const Categories labels = parse_npy_labels(bytes, path);
    for (const std::int32_t code : labels.codes) builder.add(labels.names[code]);
  } else if (is_stl_labels(bytes)) {
    for (const char label : bytes) builder.add(static_cast<double>(label));
  } else {
    const std::string text = decode_text(std::move(bytes), path);
    CsvRecords records(text, ',', path);
    while (records.next()) {
      if (records.cells().size() > 1) throw InputError(records.place() + ": expected one label");
      builder.add(records.cells()[0]);
    }
  }
  Categories labels = builder.finish();
  // One extra label at the top is a header, if it is not a number and occurs nowhere else.
  if (std::ssize(labels.codes) == data.rows + 1 &&
      std::count(labels.codes.begin(), labels.codes.end(), 0) == 1 &&
      !parse_number(labels.names[0])) {
    labels.codes.erase(labels.codes.begin());
  }
  if (std::ssize(labels.codes) == data.rows) return labels;
  throw InputError(fmt::format("{} has {}, but {} has {}", path,
                               count_of(std::ssize(labels.codes), "label"), data.source,
                               count_of(data.rows, "row")));
}

/// Replaces the values listed in `missing` by NaN, and refuses infinite values. This is for numeric
/// arrays; the cells of a CSV file are checked while they are parsed.
void mark_missing(Dataset& data, const std::vector<std::string>& missing) {
  for (const std::string& text : missing) {
    const auto value = static_cast<float>(parse_number(text).value_or(NAN));
    if (std::count(data.bytes.begin(), data.bytes.end(), value) > 0) store_as_numbers(data);
    std::replace(data.numbers.begin(), data.numbers.end(), value, NAN);
  }
  const auto infinite = std::find_if(data.numbers.begin(), data.numbers.end(),
                                     [](float number) { return std::isinf(number); });
  if (infinite == data.numbers.end()) return;
  const Index at = infinite - data.numbers.begin();
  throw InputError(fmt::format("{}: feature {} of row {} is infinite, or too large", data.source,
                               at % data.width(), data.first_row + at / data.width()));
}

Dataset chosen_rows(const Dataset& all, const DataSource& source) {
  if (source.rows[1] <= all.rows) return all.slice(source.rows[0], source.rows[1]);
  throw InputError(fmt::format("{}.rows = [{}, {}], but {} has {}", source.key, source.rows[0],
                               source.rows[1], source.path, count_of(all.rows, "row")));
}

}  // namespace

Reader::Reader(DataOptions options, Notify notify, Columns columns, std::vector<Index> shape)
    : options_(std::move(options)),
      notify_(std::move(notify)),
      new_rows_(true),
      columns_(std::move(columns)),
      shape_(std::move(shape)) {}

Dataset Reader::read(const DataSource& source) {
  if (is_hdf5(source.path)) {
    const Hdf5Data file(source.path);
    Dataset data = outline_of(file, source);
    Dataset features = prepare_features(file.features(data.first_row, data.first_row + data.rows));
    data.bytes = std::move(features.bytes);
    data.numbers = std::move(features.numbers);
    return data;
  }
  // An .npz file is never taken from the cache, because it can hold other arrays for each set.
  const bool is_cached = source.path == cached_source_.path &&
                         source.labels == cached_source_.labels && !source.path.ends_with(".npz");
  if (source.rows.empty()) return is_cached ? cached_ : read_whole(source);
  if (!is_cached) {
    cached_ = read_whole(source);
    cached_source_ = source;
  }
  return chosen_rows(cached_, source);
}

Dataset Reader::read_outline(const DataSource& source) {
  if (!std::filesystem::is_directory(source.path)) require_readable_file(source.path);
  if (is_hdf5(source.path)) return outline_of(Hdf5Data(source.path), source);
  throw InputError(fmt::format(
      "data.placement = \"sharded\" needs the training rows in an HDF5 file, which {} is not",
      source.path));
}

Dataset Reader::outline_of(const Hdf5Data& file, const DataSource& source) {
  Dataset data = file.outline();
  if (!source.labels.empty()) data.labels = read_labels(source.labels, data, options_);
  data.shape = prepare_features(file.features(0, 0)).shape;
  return source.rows.empty() ? data : chosen_rows(data, source);
}

Dataset Reader::prepare_features(Dataset features) {
  mark_missing(features, options_.missing);
  apply_image_options(features);
  check_shape(features);
  return features;
}

Dataset Reader::read_whole(const DataSource& source) {
  std::string beside;
  std::error_code ignored;
  Dataset data = std::filesystem::is_directory(source.path, ignored) ? read_folder(source, beside)
                                                                     : read_file(source, beside);
  const std::string labels =
      source.labels.empty() && options_.needs.classes ? beside : source.labels;
  if (!labels.empty()) data.labels = read_labels(labels, data, options_);
  apply_image_options(data);
  check_shape(data);
  return data;
}

Dataset Reader::read_folder(const DataSource& source, std::string& labels) {
  const std::vector<std::string> names = training_records_in(source.path);
  if (names.empty()) return read_images(source);
  labels = stl_labels_beside(Path(source.path) / names[0]);
  return read_training_records(source.path, names, notify_);
}

Dataset Reader::read_file(const DataSource& source, std::string& labels) {
  require_readable_file(source.path);
  const std::string start = read_start(source.path, kSignatureSize);
  if (is_png(start) || is_jpeg(start)) return read_images(source);
  const bool is_zip = start.starts_with("PK\3\4");
  if (!is_zip) refuse_unread_format(start, source.path);
  std::string bytes = read_or_recall(source.path, options_);
  if (is_npy(bytes)) return read_npy(bytes, source);
  if (std::optional<Dataset> arrays = parse_npz(bytes, source.path, source.key)) {
    mark_missing(*arrays, options_.missing);
    return std::move(*arrays);
  }
  if (is_zip) refuse_unread_format(start, source.path);
  if (std::optional<Dataset> records = parse_image_records(bytes, source.path, notify_)) {
    labels = stl_labels_beside(source.path);
    return std::move(*records);
  }
  if (!is_idx(bytes)) {
    const std::string text = decode_text(std::move(bytes), source.path);
    return is_libsvm(text) ? read_libsvm(text, source) : read_table(text, source);
  }
  Dataset data = parse_idx(bytes, source.path);
  labels = idx_labels_beside(source.path);
  mark_missing(data, options_.missing);
  return data;
}

Dataset Reader::read_images(const DataSource& source) const {
  const ImageShape shape = shape_.size() > 1 ? ImageShape::of(shape_) : requested_shape();
  const bool follows_training = shape_.size() > 1 && options_.images.size.empty();
  if (shape.channels == 2 || shape.channels > 3) {
    throw InputError(fmt::format("{} has grey or colour images, but the training rows are {}",
                                 source.path, shape.text()));
  }
  const bool needs_layout = (options_.needs.classes && source.labels.empty()) ||
                            (options_.needs.training_groups && !new_rows_);
  return read_image_folder(source.path, {shape, follows_training, needs_layout}, notify_);
}

Dataset Reader::read_table(const std::string& text, const DataSource& source) {
  const CsvDialect dialect = detect_dialect(text, source.path);
  if (dialect.preamble > 0) {
    notify_(fmt::format("{}: skipped {} above the table", source.path,
                        count_of(dialect.preamble, "line")));
  }
  std::vector<std::string> names;
  if (has_header(dialect)) {
    names = dialect.first_record;
    // NumPy's savetxt writes the header as a comment.
    if (names[0].starts_with("# ")) names[0].erase(0, 2);
  }
  Columns columns = roles_for(std::move(names), dialect, source);
  columns = ignore_unneeded(std::move(columns));
  RawTable table = parse_csv(text, source.path, dialect, columns, options_.missing, notify_);
  if (!shape_.empty()) return encode(std::move(table), columns, columns, notify_);

  // This is the first file, so its training rows decide which kind each column is.
  const Index all = table.data.rows;
  const bool some = !source.rows.empty() && source.rows[1] <= all;
  const IndexRange training =
      some ? IndexRange{source.rows[0], source.rows[1]} : IndexRange{0, all};
  const bool only_numbers = options_.needs.time_series || !options_.images.table_shape.empty();
  columns.coded = !only_numbers && options_.embeds({columns.feature_count()});
  columns_ = only_numbers ? columns : infer_column_kinds(table, columns, training, notify_);
  return encode(std::move(table), columns, columns_, notify_);
}

Columns Reader::ignore_unneeded(Columns columns) const {
  if (new_rows_ && !options_.needs.classes)
    std::ranges::replace(columns.roles, Columns::kLabel, Columns::kIgnored);
  if (new_rows_ && !options_.needs.training_groups)
    std::ranges::replace(columns.roles, Columns::kGroup, Columns::kIgnored);
  return columns;
}

Dataset Reader::read_libsvm(const std::string& text, const DataSource& source) {
  Dataset data = parse_libsvm(text, source.path);
  const bool flat = options_.images.table_shape.empty();
  if (shape_.empty()) {
    columns_ = flat ? index_columns(data, options_.needs.takes_sparse)
                    : index_columns_of_width(data, size_of(options_.images.table_shape));
  }
  // If the first file was LIBSVM too, its columns are named by their indices, and are reused.
  const auto is_index = [](const std::string& name) { return parse_number(name).has_value(); };
  const bool indexed = !columns_.names.empty() &&
                       columns_.feature_count() == std::ssize(columns_.names) &&
                       std::ranges::all_of(columns_.names, is_index);
  place_in_columns(data, indexed ? columns_ : index_columns_of_width(data, size_of(shape_)),
                   notify_);
  if (!data.sparse()) mark_missing(data, options_.missing);
  return data;
}

Dataset Reader::read_npy(std::string_view bytes, const DataSource& source) {
  Dataset data = parse_npy(bytes, source.path);
  const bool is_table = data.shape.size() == 1 && source.labels.empty();
  if (!is_table || (!shape_.empty() && data.width() == size_of(shape_))) {
    mark_missing(data, options_.missing);
    return data;
  }
  CsvDialect dialect;
  dialect.columns = data.width();
  const Columns columns = ignore_unneeded(roles_for({}, dialect, source));
  if (shape_.empty()) columns_ = columns;
  RawTable table = table_of(data, columns);
  mark_missing(table.data, options_.missing);
  return encode(std::move(table), columns, columns, notify_);
}

bool Reader::has_header(const CsvDialect& dialect) const {
  if (options_.header != DataOptions::Header::kDetect) {
    return options_.header == DataOptions::Header::kPresent;
  }
  const auto names_label = [&](const std::string& cell) {
    return !cell.empty() && !parse_number(cell) && same_name(cell, options_.columns.label);
  };
  return dialect.looks_like_header || dialect.first_record == columns_.names ||
         std::any_of(dialect.first_record.begin(), dialect.first_record.end(), names_label);
}

Columns Reader::roles_for(std::vector<std::string> names, const CsvDialect& dialect,
                          const DataSource& source) const {
  const Index count = dialect.columns;
  if (!columns_.roles.empty()) {
    std::vector<std::string> unused = options_.columns.ignore;
    if (!options_.needs.classes) unused.push_back(options_.columns.label);
    return match_columns(std::move(names), count, columns_, unused, new_rows_, source.path,
                         notify_);
  }
  const std::vector<Index>& table_shape = options_.images.table_shape;
  const Index width = size_of(table_shape.empty() ? shape_ : table_shape);
  ColumnChoice choice = options_.columns;
  const auto is_label = [&](const std::string& name) { return same_name(name, choice.label); };
  // A problem without classes may name a label column that only the validation file has.
  const bool label_only_in_validation =
      !options_.needs.classes && !options_.validation.path.empty() && !names.empty() &&
      !parse_number(choice.label) && std::ranges::none_of(names, is_label);
  if (!source.labels.empty() || label_only_in_validation) choice.label.clear();
  if (new_rows_ && count == width) choice = {};
  for (Index column = 0; options_.needs.time_series && column < count; ++column) {
    std::vector<std::string> cells;
    for (const auto& record : dialect.sample) {
      if (column < std::ssize(record)) cells.push_back(record[column]);
    }
    if (!is_date_column(names.empty() ? "" : names[column], cells)) continue;
    choice.dates.push_back(column);
    notify_(fmt::format("{}: {} holds dates, and is left out", source.path,
                        Columns{names, {}}.describe(column)));
  }
  return choose_columns(std::move(names), count, choice, source.path, notify_);
}

ImageShape Reader::requested_shape() const {
  const ImageOptions& images = options_.images;
  if (images.size.empty()) return {0, 0, images.channels};
  return {images.size.front(), images.size.back(), images.channels};
}

void Reader::apply_image_options(Dataset& data) const {
  const std::vector<Index>& table_shape = options_.images.table_shape;
  const bool is_first = shape_.empty();
  if (!table_shape.empty() && data.shape.size() == 1) {
    if (size_of(table_shape) != data.width()) {
      throw InputError(fmt::format(
          "data.shape = [{}] makes {}, but the rows of {} have {}", fmt::join(table_shape, ", "),
          count_of(size_of(table_shape), "feature"), data.source, with_commas(data.width())));
    }
    data.shape = table_shape;
  } else if (is_first && !table_shape.empty() &&
             ImageShape::of(table_shape) != ImageShape::of(data.shape)) {
    notify_(fmt::format(
        "{} holds images of {}; data.shape describes only tables, and data.image_size resizes",
        data.source, ImageShape::of(data.shape).text()));
  }
  const ImageShape request = requested_shape();
  if (request == ImageShape{}) return;
  if (data.shape.size() > 1) {
    store_compactly(data);  // So that equal pixels are rounded alike, whatever their type.
    resize_rows(data, request.applied_to(ImageShape::of(data.shape)));
  } else if (is_first) {
    throw InputError(fmt::format(
        "data.image_size and data.channels need images, but the rows of {} are flat; give their "
        "height and width in data.shape",
        data.source));
  }
}

void Reader::check_shape(Dataset& data) {
  if (columns_.sparse && !data.sparse()) {
    throw InputError(data.source +
                     " must be in the LIBSVM format, as the sparse training rows are");
  }
  if (data.shape.size() == 3 && data.shape[2] == 1) data.shape.pop_back();
  if (shape_.empty()) shape_ = data.shape;
  const std::vector<Index> own = std::exchange(data.shape, shape_);
  const Index own_width = size_of(own);
  const bool either_flat = own.size() == 1 || shape_.size() == 1;
  if (own == shape_ || (either_flat && own_width == data.width())) return;
  throw InputError(fmt::format("the rows of {} have {} features, but the training rows have {}",
                               data.source, fmt::join(own, " x "), fmt::join(shape_, " x ")));
}

}  // namespace nestgrad
