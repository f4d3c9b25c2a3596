#include "data/review/relabel.h"

#include <algorithm>
#include <utility>

#include "base/interruption.h"
#include "base/thread_pool.h"
#include "base/unicode.h"
#include "data/arrow/arrow_table.h"
#include "data/file_content.h"
#include "data/formats/signatures.h"
#include "data/source_files.h"
#include "data/table/categories.h"
#include "data/table/label_column.h"

namespace nestgrad {
namespace {

/// Works out which row's label each row of the file gets. That keeps the file's own spelling of a
/// label, and its type. Returns nullopt if the file's labels are not those that were loaded.
std::optional<ArrowRelabelling> plan_relabelling(const CellTable& table, Index column,
                                                 const Data& data, std::span<const Index> labels) {
  const Dataset& train = data.train;
  const std::vector<std::string>& classes = train.labels.names;
  const Index end = train.first_row + train.rows + train.origin.left_out;
  const Categories in_file = read_label_column(table, column, data.options);
  std::vector<Index> class_of_name;
  for (const std::string& name : in_file.names)
    class_of_name.push_back(find_label(classes, composed(name)));

  std::vector<Index> example(classes.size(), -1), label_rows = row_numbers(table.rows);
  for (Index row = train.rows - 1; row >= 0; --row) {
    const std::int32_t code = in_file.codes[train.number_of(row)], own = train.labels.codes[row];
    if (code == Categories::kUnknown || class_of_name[code] != own) return std::nullopt;
    if (example[own] < 0 || in_file.names[code] == classes[own])
      example[own] = train.number_of(row);
  }
  ArrowRelabelling change{table.names.empty() ? "" : table.names[column], {}, {}, {}};
  for (Index row = 0; row < train.rows; ++row) {
    if (labels[row] == train.labels.codes[row]) continue;
    if (example[labels[row]] < 0) {
      example[labels[row]] = table.rows + std::ssize(change.new_labels);
      change.new_labels.push_back(classes[labels[row]]);
    }
    label_rows[train.number_of(row)] = example[labels[row]];
  }
  for (const BadRow& bad : table.origin.bad_rows) label_rows[bad.row] = -1;
  for (Index row = train.first_row; row < end; ++row) {
    if (label_rows[row] < 0) continue;
    change.rows.push_back(row);
    change.label_rows.push_back(label_rows[row]);
  }
  return change;
}

std::string relabelled_csv(const CellTable& table, Index label_column,
                           const ArrowRelabelling& change) {
  const char delimiter = table.delimiter == 0 || table.delimiter == ' ' ? ',' : table.delimiter;
  std::vector<std::string> labels;
  table.columns[label_column].for_each_verbatim(
      [&](Index, std::string_view text) { labels.emplace_back(text); });
  labels.insert(labels.end(), change.new_labels.begin(), change.new_labels.end());
  // Each column is first written on its own, with a NUL after each cell. The lines are then joined
  // in pieces, and `starts` has the place in each column at which each piece starts.
  constexpr Index kRowsOfAPiece = 8192;
  const Index pieces = (std::ssize(change.rows) + kRowsOfAPiece - 1) / kRowsOfAPiece;
  std::vector<std::vector<std::size_t>> starts(table.width());
  std::vector<std::string> columns(table.width());
  parallel_for(table.width(), [&](Index column) {
    interruption_point();
    std::size_t next = 0;
    table.columns[column].for_each_verbatim([&](Index row, std::string_view text) {
      if (next == change.rows.size() || row != change.rows[next]) return;
      if (column == label_column) text = labels[change.label_rows[next]];
      if (next % kRowsOfAPiece == 0) starts[column].push_back(columns[column].size());
      (columns[column] += copied_cell(text, delimiter)) += '\0';
      ++next;
    });
    starts[column].push_back(columns[column].size());
  });
  std::string csv;
  for (const std::string& name : table.names) (csv += copied_cell(name, delimiter)) += delimiter;
  if (!csv.empty()) csv.back() = '\n';
  std::vector<std::size_t> piece_starts{csv.size()};
  for (Index piece = 0; piece < pieces; ++piece) {
    piece_starts.push_back(piece_starts.back());
    for (const auto& own : starts) piece_starts.back() += own[piece + 1] - own[piece];
  }
  csv.resize(piece_starts.back());
  parallel_for(pieces, [&](Index piece) {
    std::vector<const char*> cells(table.width());
    for (Index column = 0; column < table.width(); ++column)
      cells[column] = &columns[column][starts[column][piece]];
    const char* const end = csv.data() + piece_starts[piece + 1];
    for (char* out = csv.data() + piece_starts[piece]; out < end; out[-1] = '\n') {
      for (const char*& cell : cells) {
        const char* in = cell;
        while (*in != '\0') *out++ = *in++;
        *out++ = delimiter;
        cell = in + 1;
      }
    }
  });
  // Without a byte-order mark, a spreadsheet would misread UTF-8 as its own code page.
  if (table.from_spreadsheet && !is_ascii(csv)) csv.insert(0, "\xEF\xBB\xBF");
  return csv;
}

void add_typed_copy(RelabelledTable& copy, const CellTable& table, const ArrowRelabelling& change,
                    const Data& data) {
  try {
    std::vector<ShardFile> shards = find_parts(data.options.train, data.options, ignore_notice);
    if (shards.empty()) shards.push_back({table.source, {}});
    std::vector<std::string> files;
    for (const ShardFile& shard : shards) {
      files.push_back(read_or_recall(shard.path, data.options));
      if (!shard.partition.empty() || !(is_parquet(files.back()) || is_feather(files.back())))
        return;
    }
    copy.typed = arrow_backend(table.source).relabel(files, change);
    copy.extension = is_parquet(files[0]) ? ".parquet" : ".feather";
  } catch (const std::runtime_error&) {
    // Shards of different types cannot be joined. The CSV file still has the answer.
  }
}

}  // namespace

std::optional<RelabelledTable> relabelled_table(const InputTable& input, const Data& data,
                                                std::span<const Index> labels) {
  if (input.label == Columns::kNone) return std::nullopt;
  const CellTable& table = input.table;
  const std::optional<ArrowRelabelling> change = plan_relabelling(table, input.label, data, labels);
  if (!change) return std::nullopt;
  RelabelledTable copy{relabelled_csv(table, input.label, *change)};
  if (is_one_of(table.origin.format, {"Parquet", "Feather"})) {
    add_typed_copy(copy, table, *change, data);
  }
  return copy;
}

}  // namespace nestgrad
