#include "data/review/input_table.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "data/parts.h"
#include "data/source_files.h"
#include "data/table/cells/written_number.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::optional<CellTable> read_training_cells(const Data& data) {
  const DataSource& source = data.options.train;
  const TableRequest request{data.options, ignore_notice};
  try {
    const std::vector<ShardFile> parts = find_parts(source, data.options, ignore_notice);
    return (parts.empty() ? read_file_content(source.path, "", request)
                          : read_parts(source, parts, request))
        .table;
  } catch (const InputError&) {
    // A run that has its answer must not fail because its input has gone.
    return std::nullopt;
  }
}

}  // namespace

std::optional<InputTable> InputTable::read(const Data& data) {
  const Columns& columns = data.schema.columns;
  const Dataset& train = data.train;
  if (columns.roles.empty() || (columns.sparse && !columns.has_content())) return std::nullopt;
  std::optional<CellTable> table = read_training_cells(data);
  if (!table || table->width() != std::ssize(columns.roles) ||
      train.first_row + train.rows + train.origin.left_out > table->rows) {
    return std::nullopt;
  }
  const auto label = std::ranges::find(columns.roles, Columns::kLabel);
  InputTable input{std::move(*table),
                   label == columns.roles.end() ? Columns::kNone : label - columns.roles.begin()};
  for (Index column = 0; column < input.table.width(); ++column) {
    const bool is_named = !columns.names.empty() && !columns.names[column].empty();
    input.headings.push_back(is_named ? name_beside(kReviewColumns, columns.names[column])
                             : column == input.label ? "label"
                             : column == columns.id  ? "id"
                                                     : "column_" + std::to_string(column));
  }
  return input;
}

std::vector<std::vector<std::string>> InputTable::cells_of(const Dataset& train,
                                                           std::span<const Index> rows) const {
  std::vector<Index> position(table.rows, -1);
  for (Index k = 0; k < std::ssize(rows); ++k) position[train.number_of(rows[k])] = k;
  std::vector<std::vector<std::string>> cells(rows.size(), std::vector<std::string>(table.width()));
  parallel_for(table.width(), [&](Index column) {
    table.columns[column].for_each_verbatim([&](Index row, std::string_view text) {
      if (position[row] >= 0) cells[position[row]][column] = text;
    });
  });
  return cells;
}

std::string copied_cell(std::string_view text, char delimiter) {
  const bool has_comma = text.find(',') != std::string_view::npos;
  const std::optional<WrittenNumber> number = has_comma ? parse_written_number(text) : std::nullopt;
  if (number && delimiter != ',' && text.find(delimiter) == std::string_view::npos)
    return std::string(text);
  std::string cell = csv_cell(text);
  if (cell.starts_with('"') || cell.find(delimiter) == std::string::npos) return cell;
  return '"' + cell + '"';
}

}  // namespace nestgrad
