#pragma once

#include <span>

#include "data/table/cells/cell_table.h"
#include "data/table/formats/layout.h"

namespace nestgrad {

/// Collects a table from the records of a text file or a sheet, where people write a title above
/// it, several header rows, and notes or totals below it.
class Grid {
 public:
  /// A record that is not blank. One with a `fault` has no cells.
  struct Row {
    std::span<const std::string_view> cells;
    Index line;
    std::string_view written = {};
    std::string_view fault = {};
  };

  /// `table` has no rows yet. If it has no delimiter it is a sheet, whose records lack the empty
  /// cells at their ends, and which may start in any column.
  Grid(CellTable table, const TableRequest& request)
      : table_(std::move(table)), request_(request) {}

  /// Rows for which `is_plain` holds, column by column.
  struct PlainRows {
    std::vector<Cells> columns;
    std::vector<Index> lines;
  };

  void add(const Row& row);
  /// Whether the layout is known and no row is held back, which the two calls below require.
  bool is_settled() const { return has_layout_ && held_.empty(); }
  /// Whether a record of a text file is a row of data, whatever surrounds it.
  bool is_plain(const Row& row) const;
  void add(std::span<const PlainRows> parts);
  Index width() const { return table_.width(); }
  /// Refuses early a table that will not fit in memory, given the share of its file that is read.
  void foresee(double share) const;
  /// Throws an InputError if there was no record.
  CellTable finish();

 private:
  /// A copy of a row that cannot be judged until more have come.
  struct HeldRow {
    explicit HeldRow(const Row& row);

    Record cells;
    Index line;
    std::string written;
    std::string fault;
  };
  using Take = void (Grid::*)(const Row&);

  bool is_sheet() const { return table_.delimiter == 0; }
  /// Finds the layout in the held rows, and adds those of them that are data.
  void lay_out();
  void mention_layout(const TableLayout& layout, Index naming_line) const;
  /// Passes the held rows from `first` on to `take`, and lets them go.
  void release(Index first, Take take);
  /// Holds back a row that looks like a note, until it is known whether any data follows.
  void add_below_header(const Row& row);
  void store(const Row& row);
  bool repeats_header(std::span<const std::string_view> cells) const;
  bool has_width(std::span<const std::string_view> cells) const;
  bool is_note(std::span<const std::string_view> cells) const;

  CellTable table_;
  const TableRequest& request_;
  std::vector<HeldRow> held_;
  Index held_cells_ = 0;
  bool has_layout_ = false;
  /// The number of empty columns to the left of a sheet's table.
  Index margin_ = 0;
  /// The first cells of the rows that showed the layout, and whether most of them are texts.
  std::vector<std::string> first_cells_;
  bool starts_with_text_ = false;
  Index repeated_headers_ = 0;
  /// Whether another table has begun below this one, whose title is the last of the held rows.
  bool has_ended_ = false;
  /// The line of the first row of a sheet that has cells to the right of the table.
  Index line_with_side_note_ = 0;
};

}  // namespace nestgrad
