#include "data/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/shape.h"
#include "core/text.h"
#include "data/categories.h"
#include "data/csv.h"
#include "data/csv_records.h"
#include "data/dates.h"
#include "data/file_bytes.h"
#include "data/hdf5_data.h"
#include "data/idx.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// From IDX, or from text with a label on each line and perhaps a header.
Categories read_labels(const std::string& path, const Dataset& data) {
  std::string bytes = read_bytes(path);
  CategoryBuilder builder;
  if (is_idx(bytes)) {
    const Dataset labels = parse_idx(bytes, path);
    if (labels.width() != 1) throw InputError(path + " holds images, not labels");
    for (Index row = 0; row < labels.rows; ++row) builder.add(labels.at(row, 0, 1));
  } else {
    const std::string text = decode_text(std::move(bytes), path);
    CsvRecords records(text, ',', path);
    while (records.next()) {
      if (records.cells().size() > 1) throw InputError(records.place() + ": expected one label");
      builder.add(records.cells()[0]);
    }
  }
  Categories labels = builder.finish();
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

/// For arrays; a table's cells are checked as they are read.
void mark_missing(Dataset& data, const std::vector<std::string>& missing) {
  for (const std::string& text : missing) {
    const auto value = static_cast<float>(parse_number(text).value_or(NAN));
    if (std::count(data.bytes.begin(), data.bytes.end(), value) > 0) {
      data.numbers.assign(data.bytes.begin(), data.bytes.end());
      data.bytes = {};
    }
    std::replace(data.numbers.begin(), data.numbers.end(), value, NAN);
  }
  const auto infinite = std::find_if(data.numbers.begin(), data.numbers.end(),
                                     [](float number) { return std::isinf(number); });
  if (infinite == data.numbers.end()) return;
  const Index at = infinite - data.numbers.begin();
  throw InputError(fmt::format("{}: feature {} of row {} is infinite, or too large", data.source,
                               at % data.width(), at / data.width()));
}

}  // namespace

Reader::Reader(DataOptions options, Notify notify, Columns columns, std::vector<Index> shape)
    : options_(std::move(options)),
      notify_(std::move(notify)),
      new_rows_(true),
      columns_(std::move(columns)),
      shape_(std::move(shape)) {}

Dataset Reader::read(const DataSource& source) {
  const bool kept = source.path == kept_source_.path && source.labels == kept_source_.labels;
  if (source.rows.empty()) return kept ? kept_ : read_whole(source);
  if (!kept) {
    kept_ = read_whole(source);
    kept_source_ = source;
  }
  if (source.rows[1] > kept_.rows) {
    throw InputError(fmt::format("{}.rows = [{}, {}], but {} has {}", source.key, source.rows[0],
                                 source.rows[1], source.path, count_of(kept_.rows, "row")));
  }
  return kept_.slice(source.rows[0], source.rows[1]);
}

Dataset Reader::read_whole(const DataSource& source) {
  require_readable_file(source.path);
  Dataset data;
  std::string labels = source.labels;
  if (is_hdf5(source.path)) {
    data = read_hdf5_data(source.path);
    mark_missing(data, options_.missing);
  } else if (std::string bytes = read_bytes(source.path); is_idx(bytes)) {
    data = parse_idx(bytes, source.path);
    mark_missing(data, options_.missing);
    if (labels.empty() && options_.needs.classes) labels = idx_labels_beside(source.path);
  } else {
    data = read_table(decode_text(std::move(bytes), source.path), source);
  }
  if (!labels.empty()) data.labels = read_labels(labels, data);
  check_shape(data);
  return data;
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
    if (names[0].starts_with("# ")) names[0].erase(0, 2);  // As NumPy's savetxt writes it.
  }
  Columns columns = roles_for(std::move(names), dialect, source);
  if (shape_.empty()) columns_ = columns;
  if (new_rows_) {
    if (!options_.needs.classes)
      std::ranges::replace(columns.roles, Columns::kLabel, Columns::kIgnored);
    if (!options_.needs.training_groups)
      std::ranges::replace(columns.roles, Columns::kGroup, Columns::kIgnored);
  }
  return parse_csv(text, source.path, dialect, columns, options_.missing);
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
  const Index width = size_of(shape_);
  ColumnChoice choice = options_.columns;
  const auto is_label = [&](const std::string& name) { return same_name(name, choice.label); };
  const bool only_in_others = !options_.needs.classes && !options_.validation.path.empty() &&
                              !names.empty() && !parse_number(choice.label) &&
                              std::ranges::none_of(names, is_label);
  if (!source.labels.empty() || only_in_others) choice.label.clear();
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

void Reader::check_shape(Dataset& data) {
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
