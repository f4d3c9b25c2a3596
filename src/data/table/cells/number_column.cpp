#include "data/table/cells/number_column.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <utility>

#include "base/interruption.h"
#include "base/unicode.h"
#include "data/table/cells/first_rules.h"
#include "data/table/cells/written_number.h"

namespace nestgrad {
namespace {

bool fits_float(double number) { return std::abs(number) <= std::numeric_limits<float>::max(); }

/// Counts cells by a mark, which is a point or a comma.
struct MarkCounts {
  Index points = 0;
  Index commas = 0;

  void add(char mark) {
    points += mark == '.' ? 1 : 0;
    commas += mark == ',' ? 1 : 0;
  }
  Index total() const { return points + commas; }
  /// Returns the mark that nine in ten of the cells have, or 0.
  char agreed() const { return points > 9 * commas ? '.' : commas > 9 * points ? ',' : '\0'; }
};

/// Returns a spelling that "kg" and "Kg", or "year" and "years", have in common.
std::string unit_name(std::string_view unit) {
  std::string name = is_currency(unit) ? std::string(unit) : lower_case(unit);
  if (name.ends_with('.')) name.pop_back();
  if (name.size() > 2 && name.ends_with('s')) name.pop_back();
  return name;
}

/// Sets `values[row]`, and gives `values` its `size` first if it is still empty.
template <class Values, class Value>
void set_lazily(Values& values, Index size, Index row, Value value) {
  values.resize(size);
  values[row] = value;
}

}  // namespace

/// What one pass over a column has learned of the ways in which its numbers are written.
struct NumberReader::Spellings {
  static constexpr std::size_t kMostUnits = 64;

  /// Returns false if the column has too many units to take this cell for a number.
  bool add(const WrittenNumber& number, Index row, Index rows) {
    if (!number.unit.empty()) {
      const std::string name = unit_name(number.unit);
      const std::size_t unit =
          std::ranges::find(units, name, &NumberColumn::Unit::name) - units.begin();
      if (unit == kMostUnits) return false;
      if (unit == units.size()) units.push_back({name, row});
      set_lazily(unit_of_row, rows, row, static_cast<std::uint8_t>(unit + 1));
    }
    proven.add(number.decimal_mark);
    doubtful.add(number.doubtful_mark);
    thousands.add(number.thousands_mark);
    if (number.doubtful_mark != 0) set_lazily(doubtful_marks, rows, row, number.doubtful_mark);
    const double size = std::abs(number.value);
    if (number.doubtful_mark == 0 && size < 1000)
      largest_ungrouped = std::max(largest_ungrouped, size);
    has_long_number = has_long_number || size >= 1e15;
    return true;
  }

  MarkCounts proven, doubtful, thousands;
  /// For each row, its doubtful mark or 0; and the position of its unit, counted from 1, or 0.
  std::vector<char> doubtful_marks;
  std::vector<std::uint8_t> unit_of_row;
  std::vector<NumberColumn::Unit> units;
  /// The largest number below 1000 whose spelling is not doubtful.
  double largest_ungrouped = 0;
  /// Whether a number may have more digits than a double keeps.
  bool has_long_number = false;
};

NumberReader::NumberReader(const CellTable& table, const DataOptions& options)
    : options_(options), delimiter_(table.delimiter) {
  for (const std::string& text : options.missing) {
    if (const auto number = parse_number(text)) missing_numbers_.push_back(*number);
  }
  if (delimiter_ == 0) return;
  if (options.has_first_rules()) {
    table_mark_ = first_decimal_mark(table);
    return;
  }
  constexpr Index kRows = 100, kColumns = 1000;
  MarkCounts columns;
  for (const Cells& column : std::span(table.columns).first(std::min(table.width(), kColumns))) {
    MarkCounts cells;
    Index texts = 0;
    for (const std::string& cell : column.first(kRows)) {
      const std::optional<WrittenNumber> number = parse_written_number(cell);
      // Between commas, "1,2" may be a list.
      const bool is_list =
          number && delimiter_ == ',' && number->decimal_mark == ',' && number->thousands_mark == 0;
      if (number && !is_list) cells.add(number->decimal_mark);
      if (!number && !is_missing_mark(cell)) ++texts;
    }
    if (cells.total() > texts) columns.add(cells.agreed());
  }
  table_mark_ = columns.agreed();
}

bool NumberReader::is_listed(std::string_view cell) const {
  return std::ranges::count(options_.missing, cell) > 0;
}

bool NumberReader::is_listed(double number, bool is_single) const {
  return std::ranges::any_of(missing_numbers_, [&](double listed) {
    return number == (is_single && fits_float(listed) ? static_cast<float>(listed) : listed);
  });
}

NumberColumn NumberReader::read_typed(Cells cells) const {
  const auto is_special = [&](double number) {
    return (!fits_float(number) && !std::isnan(number)) || is_listed(number, cells.is_single());
  };
  if (std::ranges::none_of(cells.numbers(), is_special)) return {std::move(cells)};
  NumberColumn column;
  column.parsed.assign(cells.numbers().begin(), cells.numbers().end());
  for (Index row = 0; row < cells.size(); ++row) {
    double& number = column.parsed[row];
    if (!is_special(number)) continue;
    if (!fits_float(number)) set_lazily(column.is_text, cells.size(), row, true);
    number = NAN;
  }
  column.cells = std::move(cells);
  return column;
}

NumberColumn NumberReader::read(Cells cells, const Spelling& trained) const {
  interruption_point();
  if (!cells.numbers().empty()) return read_typed(std::move(cells));
  const Index rows = cells.size();
  NumberColumn column;
  column.parsed.assign(rows, NAN);
  Spellings found;
  std::string narrow;
  const bool first_rules = options_.has_first_rules();
  char first_mark = table_mark_;
  cells.for_each([&](Index row, std::string_view cell) {
    // East Asian keyboards type full-width digits, whose first two bytes are these.
    if (!first_rules && cell.starts_with("\xEF\xBC")) cell = narrow = folded(cell);
    const std::optional<WrittenNumber> number =
        first_rules ? parse_by_first_rules(cell, delimiter_, first_mark)
                    : parse_written_number(cell);
    if (number ? is_listed(number->value, false) : is_missing_mark(cell) || is_listed(cell)) return;
    if (number && fits_float(number->value) && found.add(*number, row, rows)) {
      column.parsed[row] = number->value;
    } else if (const std::string word = lower_case(cell.substr(0, 6));
               word == "true" || word == "false") {
      column.parsed[row] = word == "true" ? 1 : 0;
    } else {
      set_lazily(column.is_text, rows, row, true);
    }
  });
  const bool regrouped = settle_marks(found, trained, column);
  settle_units(found, column);
  column.has_decimal_comma = delimiter_ != ',';
  if (!column.units.empty()) column.spelling.unit = column.units[0].name;
  const bool needs_texts = !column.is_text.empty() || !found.units.empty() || column.doubt ||
                           regrouped || found.has_long_number ||
                           (!column.has_decimal_comma && found.proven.commas > 0);
  column.cells = needs_texts ? std::move(cells) : Cells(std::exchange(column.parsed, {}));
  return column;
}

bool NumberReader::settle_marks(const Spellings& found, const Spelling& trained,
                                NumberColumn& column) const {
  column.spelling.decimal_mark = found.proven.agreed();
  column.spelling.thousands_mark = found.thousands.agreed();
  if (found.doubtful.total() == 0) return false;
  const bool has_commas = found.doubtful.commas > 0,
             commas_group = delimiter_ == ',' || delimiter_ == 0;
  const char mark = has_commas ? ',' : '.', other = has_commas ? '.' : ',';
  const bool has_hundreds = found.largest_ungrouped >= 100;
  // A few odd decimals prove nothing about many other cells, but one number in the millions does.
  const bool is_proven =
      found.thousands.total() > 0 || 20 * found.proven.total() > found.doubtful.total();
  char decimal = options_.table.decimal_mark();
  if (decimal == 0 && is_proven) decimal = found.proven.agreed();
  const bool is_certain = decimal != 0;
  if (decimal == 0) decimal = table_mark_;
  if (decimal == 0 && trained.thousands_mark == mark) decimal = other;
  if (decimal == 0 && trained.decimal_mark == mark) decimal = mark;
  if (decimal == 0 && has_hundreds && found.units.size() == 1 && is_currency(found.units[0].name))
    decimal = other;
  const bool is_guess = decimal == 0;
  if (is_guess) decimal = commas_group ? '.' : mark;

  // Taken for a decimal mark, a separator of thousands would put 1,747 below 45.
  const bool may_reorder = decimal == mark && delimiter_ != 0 &&
                           (has_commas ? found.largest_ungrouped >= 2 : has_hundreds);
  const bool matters = is_guess && (may_reorder || (has_commas && found.doubtful.points > 0));
  if (matters || (is_guess && has_commas) || (!is_certain && decimal != mark && !has_commas)) {
    column.doubt = {std::ranges::find(found.doubtful_marks, mark) - found.doubtful_marks.begin(),
                    matters};
  }
  (decimal == mark ? column.spelling.decimal_mark : column.spelling.thousands_mark) = mark;
  bool regrouped = false;
  for (std::size_t row = 0; row < found.doubtful_marks.size(); ++row) {
    if (found.doubtful_marks[row] == 0 || found.doubtful_marks[row] == decimal) continue;
    column.parsed[row] = std::round(1000 * column.parsed[row]);
    regrouped = true;
  }
  return regrouped;
}

void NumberReader::settle_units(const Spellings& found, NumberColumn& column) {
  if (found.units.empty()) return;
  std::vector<Index> counts(found.units.size() + 1);
  Index numbers = 0, bare_row = -1;
  for (Index row = 0; row < std::ssize(column.parsed); ++row) {
    if (std::isnan(column.parsed[row])) continue;
    ++numbers;
    ++counts[found.unit_of_row[row]];
    if (found.unit_of_row[row] == 0 && column.parsed[row] != 0 && bare_row < 0) bare_row = row;
  }
  const auto is_rare = [&](std::size_t unit) {
    const std::string& name = found.units[unit].name;
    const bool is_sign = found.units.size() == 1 && (name == "%" || is_currency(name));
    return !is_sign && 20 * counts[unit + 1] < numbers;
  };
  for (std::size_t unit = 0; unit < found.units.size(); ++unit) {
    if (!is_rare(unit)) column.units.push_back(found.units[unit]);
  }
  for (Index row = 0; row < std::ssize(column.parsed); ++row) {
    if (found.unit_of_row[row] == 0 || !is_rare(found.unit_of_row[row] - 1)) continue;
    column.parsed[row] = NAN;
    set_lazily(column.is_text, std::ssize(column.parsed), row, true);
  }
  if (column.units.size() == 1 && bare_row >= 0 &&
      is_one_of(column.units[0].name,
                {"k", "m", "b", "bn", "mn", "mio", "thousand", "million", "billion"})) {
    column.units.push_back({"", bare_row});
  }
}

StrayTexts::StrayTexts(const NumberColumn& column) {
  constexpr std::size_t kFewWords = 3, kMostExamples = 5, kManyNumbers = 21;
  if (column.is_text.empty()) return;
  std::set<std::string> different_words;
  std::set<double> different_numbers;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (const double number = column.values()[row]; !std::isnan(number)) {
      ++numbers_;
      if (different_numbers.size() < kManyNumbers) different_numbers.insert(number);
    }
    if (!column.is_text[row]) return;
    if (count++ == 0) first = row;
    if (examples.size() < kMostExamples && std::ranges::count(examples, cell) == 0) {
      examples.emplace_back(cell);
    }
    if (is_placeholder(cell)) return;
    if (words++ == 0) first_word = row;
    if (different_words.size() <= kFewWords) different_words.insert(lower_case(cell));
  });
  has_few_words_ = different_words.size() <= kFewWords;
  has_many_numbers_ = different_numbers.size() == kManyNumbers;
}

bool StrayTexts::are_tolerable(double share) const {
  return words <= 3 || words <= share * static_cast<double>(numbers_ + count) ||
         (has_few_words_ && has_many_numbers_);
}

}  // namespace nestgrad
