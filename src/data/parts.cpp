#include "data/parts.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/files.h"
#include "base/memory.h"
#include "data/formats/hdf5/hdf5_data.h"
#include "data/formats/libsvm.h"
#include "data/series/long_table.h"
#include "data/series/quote_fields.h"
#include "data/source_files.h"
#include "data/table/categories.h"
#include "data/table/cells/number_column.h"
#include "data/table/cells/written_number.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Puts the columns of a shard's partition where pandas had them. Otherwise they come first, so
/// that the label stays the last.
void add_partition(CellTable& table, const ShardFile& shard) {
  const std::vector<std::string>& frame = table.frame_names;
  for (const auto& [name, value] : shard.partition) {
    if (std::ranges::count(table.names, name) > 0) continue;
    auto place = table.names.begin();
    if (auto own = std::ranges::find(frame, name); own != frame.end()) {
      place = std::find_first_of(table.names.begin(), table.names.end(), own, frame.end());
    }
    Cells& column = *table.columns.emplace(table.columns.begin() + (place - table.names.begin()));
    if (!table.names.empty()) table.names.insert(place, name);
    for (Index row = 0; row < table.rows; ++row) column.add(value);
  }
}

/// Gives `table` an empty column for each that `other` has and it lacks, if that one is of no use:
/// the user ignores it, or it is the unnamed one in which pandas numbers the rows.
void add_unused_columns(CellTable& table, const CellTable& other, const DataOptions& options) {
  for (const std::string& name : table.names.empty() ? table.names : other.names) {
    const auto is_same = [&](const std::string& own) { return same_name(own, name); };
    const bool numbers_rows = name.empty() && &name == other.names.data();
    if (std::ranges::any_of(table.names, is_same) ||
        !(numbers_rows || std::ranges::any_of(options.columns.ignore, is_same)))
      continue;
    const Index place = numbers_rows ? 0 : table.width();
    table.names.insert(table.names.begin() + place, name);
    table.columns.emplace(table.columns.begin() + place, std::string(table.rows, '\0'), table.rows);
  }
}

/// Gives a table the spelling of one that commas separate, by reading each column that has decimal
/// commas on its own. Among other files' cells, 1,234 would be taken for over a thousand.
void use_decimal_points(CellTable& table, const DataOptions& options) {
  if (table.delimiter == ',' || table.delimiter == 0) return;
  const NumberReader reader(table, options);
  for (Cells& cells : table.columns) {
    const NumberColumn column = reader.read(cells, {});
    if (column.doubt && column.doubt->matters) {
      throw InputError(fmt::format(
          "{}: the mark of {} may be a decimal one or separate thousands; write all files alike",
          table.place(column.doubt->row), quote(cells.at(column.doubt->row))));
    }
    if (column.spelling.decimal_mark != ',' && column.spelling.thousands_mark != '.') continue;
    Cells plain;
    cells.for_each([&](Index row, std::string_view cell) {
      const double value = column.values()[row];
      const std::string unit =
          std::isnan(value)
              ? ""
              : std::string(parse_written_number(cell).value_or(WrittenNumber()).unit);
      plain.add(std::isnan(value) ? std::string(cell) : fmt::format("{}{}", value, unit));
    });
    cells = std::move(plain);
  }
  table.delimiter = ',';
}

void append_table(CellTable& table, CellTable more, const TableRequest& request) {
  const DataOptions& options = request.options;
  const bool ends_otherwise = !table.names.empty() && !more.names.empty() &&
                              table.width() == more.width() &&
                              !same_name(table.names.back(), more.names.back());
  if (ends_otherwise && options.needs.classes && options.columns.label == kLastColumn &&
      request.is_first_file) {
    request.notify(fmt::format(
        "{} ends in another column than {}, whose order counts; --label names the label",
        more.source, table.source));
  }
  if (table.delimiter != more.delimiter && !options.has_first_rules()) {
    use_decimal_points(table, options);
    use_decimal_points(more, options);
  }
  add_unused_columns(table, more, options);
  add_unused_columns(more, table, options);
  table.append(std::move(more));
}

void append_arrays(Dataset& rows, Dataset more) {
  if (more.shape != rows.shape) {
    throw InputError(fmt::format("the rows of {} have {} features, but those of {} have {}",
                                 more.source, fmt::join(more.shape, " x "), rows.source,
                                 fmt::join(rows.shape, " x ")));
  }
  if (more.labels.empty() != rows.labels.empty()) {
    throw InputError(fmt::format("{} has no labels, unlike the other files",
                                 more.labels.empty() ? more.source : rows.source));
  }
  require_memory(static_cast<double>(rows.rows + more.rows) * rows.width() *
                     (rows.bytes.empty() || more.bytes.empty() ? sizeof(float) : 1),
                 more.source + ", with the files before it,");
  if (rows.bytes.empty() != more.bytes.empty()) store_as_numbers(rows), store_as_numbers(more);
  rows.bytes.insert(rows.bytes.end(), more.bytes.begin(), more.bytes.end());
  rows.numbers.insert(rows.numbers.end(), more.numbers.begin(), more.numbers.end());
  append(rows.labels, more.labels);
  // The files' own groups count only if all have some.
  rows.groups.empty() || more.groups.empty() ? void(rows.groups = {})
                                             : append(rows.groups, more.groups);
  if (rows.origin.parts.empty()) rows.origin.parts.push_back({rows.source});
  rows.origin.parts.push_back({more.source, rows.rows});
  rows.rows += more.rows;
}

FileContent read_part(const ShardFile& part, const std::string& key, const TableRequest& request) {
  if (!is_hdf5(part.path)) return read_file_content(part.path, key, request);
  const Hdf5Data file(part.path);
  file.require_room(file.rows());
  Dataset rows = file.outline(request.notify), features = file.features(0, file.rows());
  rows.bytes = std::move(features.bytes);
  rows.numbers = std::move(features.numbers);
  return {.arrays = std::move(rows)};
}

/// A time series may come as a file for each asset, which is then called `name`.
void prepare_series(CellTable& table, const std::string& name, const TableRequest& request) {
  if (request.options.has_first_rules() || find_asset_column(table, request.options)) return;
  keep_one_field(table, request);
  lengthen_single_asset(table, name, request.options);
}

/// Adds the rows of `part` to `all`, and returns false if they are of another kind.
bool append_content(FileContent& all, FileContent part, const TableRequest& request) {
  if (part.npy) return false;
  if (!all.table && !all.libsvm && !all.arrays) {
    all = std::move(part);
    all.labels_beside.clear();
  } else if (all.table && part.table) {
    append_table(*all.table, std::move(*part.table), request);
  } else if (all.libsvm && part.libsvm) {
    append_libsvm(*all.libsvm, *part.libsvm);
  } else if (all.arrays && part.arrays) {
    append_arrays(*all.arrays, std::move(*part.arrays));
  } else {
    return false;
  }
  return true;
}

}  // namespace

FileContent read_parts(const DataSource& source, const std::vector<ShardFile>& parts,
                       const TableRequest& request) {
  FileContent all;
  TableRequest own = request;
  own.notify = [&, count = 0](const std::string& notice) mutable {
    constexpr int kMostNotices = 5;
    if (++count <= kMostNotices) request.notify(notice);
    if (count == kMostNotices + 1) request.notify(source.path + ": further files have notes too");
  };
  const bool is_series = request.options.needs.time_series;
  const std::vector<std::string> names =
      is_series ? names_of_sources(source, parts) : std::vector<std::string>();
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (std::error_code ignored;
        parts.size() > 1 && std::filesystem::file_size(parts[k].path, ignored) == 0)
      continue;
    FileContent part = read_part(parts[k], source.key, own);
    if (part.table && own.known_names.empty()) own.known_names = part.table->names;
    if (part.table && part.table->rows == 0) continue;
    if (part.table) add_partition(*part.table, parts[k]);
    if (part.table && is_series) prepare_series(*part.table, names[k], own);
    if (append_content(all, std::move(part), own)) continue;
    throw InputError(
        fmt::format("{} cannot be a part of {}: the parts must all be tables, all "
                    "LIBSVM files, or all .npz and HDF5 files",
                    parts[k].path, source.path));
  }
  Dataset* const rows = all.libsvm ? &*all.libsvm : all.arrays ? &*all.arrays : nullptr;
  if (!all.table && rows == nullptr) throw InputError("the files of " + source.path + " are empty");
  Origin& origin = all.table ? all.table->origin : rows->origin;
  const std::string first =
      std::exchange(all.table ? all.table->source : rows->source, source.path);
  if (origin.parts.empty()) origin.parts.push_back({first});
  std::string notice =
      fmt::format("{}: joined {}", source.path, count_of(std::ssize(parts), "file"));
  for (const auto& [name, value] : parts[0].partition)
    notice += "; their folders give the column " + quote(name);
  if (files_are_groups(request.options) && (all.table || rows->groups.empty())) {
    all.groups =
        groups_of_parts(source, parts, origin.parts, all.table ? all.table->rows : rows->rows);
    if (source.key == request.options.train.key)
      notice += ", as the groups " + quote_some(all.groups.names);
  }
  request.notify(notice);
  return all;
}

}  // namespace nestgrad
