#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/data_options.h"
#include "data/table/cells/cell_table.h"

namespace nestgrad {

/// A column whose cells have each been read as a number, as missing, or as another text.
struct NumberColumn {
  /// A currency or a unit, and the first row that has it.
  struct Unit {
    std::string name;
    Index row;
  };
  /// A cell such as "1,234", whose mark the column itself does not explain.
  struct Doubt {
    Index row;
    /// Whether the two readings would order the rows differently, so that none may be guessed.
    bool matters;
  };

  /// If every cell is a plain number or is missing, the texts are dropped and these are numbers.
  Cells cells;
  /// For each row, whether its cell is neither missing nor a number. It is empty if none is.
  std::vector<bool> is_text = {};
  /// More than one unit means that the numbers cannot be compared. The unit "" is listed only
  /// beside a multiplier, as in "500" and "2k".
  std::vector<Unit> units = {};
  std::optional<Doubt> doubt = {};
  Spelling spelling = {};
  /// Whether a cell such as "1,5" names a number even among categories. Between commas that are
  /// delimiters, it is more likely a list.
  bool has_decimal_comma = false;
  /// The numbers, unless `cells` holds them.
  std::vector<double> parsed = {};

  /// Returns each cell's number, or NaN.
  std::span<const double> values() const { return parsed.empty() ? cells.numbers() : parsed; }
  bool has_text(Index row) const { return !is_text.empty() && is_text[row]; }
};

/// Reads the cells of one table as numbers. "true" and "false" are 1 and 0.
class NumberReader {
 public:
  /// `options` must outlive this object.
  NumberReader(const CellTable& table, const DataOptions& options);

  /// `trained` is the spelling of this column in the training file, if that is another file.
  NumberColumn read(Cells cells, const Spelling& trained) const;

 private:
  struct Spellings;

  /// These return whether data.missing lists the cell.
  bool is_listed(std::string_view cell) const;
  bool is_listed(double number, bool is_single) const;
  NumberColumn read_typed(Cells cells) const;
  /// Decides whether the doubtful marks of a column separate thousands, and changes those values.
  /// Returns whether it changed any.
  bool settle_marks(const Spellings& found, const Spelling& trained, NumberColumn& column) const;
  /// Lists the column's units, and takes a cell with a rare one for a text.
  static void settle_units(const Spellings& found, NumberColumn& column);

  const DataOptions& options_;
  char delimiter_;
  /// The decimal mark on which the first rows of the table agree, or 0.
  char table_mark_ = 0;
  std::vector<double> missing_numbers_;
};

/// The cells of a column that are neither missing nor numbers.
struct StrayTexts {
  explicit StrayTexts(const NumberColumn& column);

  /// Returns whether they may count as missing cells. Placeholders always may. Other words may if
  /// they fill at most `share` of the cells, or are a few words among many different numbers.
  bool are_tolerable(double share) const;

  Index count = 0;
  /// The number of those that are not placeholders, and the row of the first.
  Index words = 0;
  Index first_word = 0;
  /// The first few different texts, and the row of the first.
  std::vector<std::string> examples;
  Index first = 0;

 private:
  Index numbers_ = 0;
  bool has_few_words_ = true;
  bool has_many_numbers_ = false;
};

}  // namespace nestgrad
