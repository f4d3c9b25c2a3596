#include "data/table/column_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.h"
#include "data/table/categories.h"
#include "data/table/dates.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// With fewer rows than this, a column's values can all differ, or be in order, by chance.
constexpr Index kFewestRows = 20;
/// A categorical column gets a one-hot feature for at most this many of its values.
constexpr Index kMostLevels = 100;

enum class Kind { kNumbers, kCategories, kIdentifiers, kRowNumbers, kDates, kFreeText };

/// Returns the last word of a name such as "user_id", "User ID" or "userId", in lower case.
std::string last_word(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  if (name.ends_with('.')) name.remove_suffix(1);
  std::size_t start = name.find_last_of(" _-.") + 1;
  for (std::size_t i = start + 1; i < name.size(); ++i) {
    if (is_upper(name[i]) && is_lower(name[i - 1])) start = i;
  }
  return lower_case(name.substr(start));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// Returns whether the text is a number once currency signs, separators and brackets are removed,
/// as are "1,234.5", "$12", "(3.5)" and "inf". Treating such cells as categories would lose their
/// order.
bool is_formatted_number(std::string_view text) {
  std::string bare(text);
  for (const std::string_view sign : {"€", "£", "¥", "\xC2\xA0", "\xE2\x80\xAF"}) {
    for (std::size_t at = 0; (at = bare.find(sign)) != std::string::npos;)
      bare.erase(at, sign.size());
  }
  std::erase_if(bare, [](char letter) {
    return std::string_view("$,.' ()").find(letter) != std::string_view::npos;
  });
  return parse_number(bare).has_value();
}

/// Returns whether the text is a number followed by a unit, such as "12 kg" or "3.5cm".
bool has_unit(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789.,+-");
  return end > 0 && end != std::string_view::npos && parse_number(text.substr(0, end)) &&
         text.find_first_of("0123456789", end) == std::string_view::npos;
}

/// Infers the kind of one feature column from its name and from its cells in the training rows.
class ColumnProfile {
 public:
  ColumnProfile(const RawTable& table, Index feature, IndexRange rows, std::string_view name)
      : table_(table), feature_(feature), rows_(rows), word_(last_word(name)) {}

  Kind kind() const {
    const Categories& texts = table_.texts[feature_].categories;
    const std::vector<Index> counts = counts_of(texts);
    const Index cells = std::accumulate(counts.begin(), counts.end(), Index{0});
    return cells == 0 ? kind_of_numbers() : kind_of_texts(texts.names, counts, cells);
  }

  /// Returns the column's most frequent values, at most kMostLevels of them, sorted by name. A
  /// `coded` column also keeps every other value that occurs more than once.
  std::vector<std::string> levels(bool coded) const {
    const Categories all = levels_in(table_, feature_);
    const std::vector<Index> counts = counts_of(all);
    std::vector<Index> order = row_numbers(std::ssize(counts));
    std::erase_if(order, [&](Index code) { return counts[code] == 0; });
    std::ranges::sort(order, [&](Index a, Index b) {
      return counts[a] != counts[b] ? counts[a] > counts[b] : all.names[a] < all.names[b];
    });
    const Index repeated = std::ranges::count_if(counts, [](Index count) { return count > 1; });
    order.resize(std::min(std::ssize(order), std::max(kMostLevels, coded ? repeated : 0)));
    std::vector<std::string> names;
    names.reserve(order.size());
    for (const Index code : order) names.push_back(all.names[code]);
    sort_names(names);
    return names;
  }

 private:
  std::vector<Index> counts_of(const Categories& categories) const {
    std::vector<Index> counts(categories.names.size());
    for (Index row = rows_.first; !categories.empty() && row < rows_.end; ++row) {
      if (categories.codes[row] != Categories::kUnknown) ++counts[categories.codes[row]];
    }
    return counts;
  }

  /// Returns the cells that hold numbers. With `only_whole`, the result is empty unless all of them
  /// are whole.
  std::vector<float> numbers(bool only_whole) const {
    const Index width = table_.data.width();
    std::vector<float> values;
    for (Index row = rows_.first; row < rows_.end; ++row) {
      const float value = table_.data.at(row, feature_, width);
      if (std::isnan(value)) continue;
      if (only_whole && value != std::floor(value)) return {};
      values.push_back(value);
    }
    return values;
  }

  /// Returns the number of distinct values, and moves those to the front in ascending order.
  static Index distinct(std::vector<float>& values) {
    std::ranges::sort(values);
    return std::unique(values.begin(), values.end()) - values.begin();
  }

  /// Returns whether the column holds consecutive whole numbers in any order or, if it is the first
  /// feature column, strictly increasing whole numbers with small gaps.
  bool holds_row_numbers() const {
    const Index width = table_.data.width();
    const auto at = [&](Index row) { return table_.data.at(row, feature_, width); };
    if (rows_.size() < kFewestRows) return false;
    // Any other column that increases is more likely a feature by which the file is sorted.
    bool rises = feature_ == 0;
    float lowest = at(rows_.first), highest = lowest;
    for (Index row = rows_.first + 1; row < rows_.end; ++row) {
      if (at(row) != std::floor(at(row)) || at(row) == at(row - 1)) return false;
      rises = rises && at(row) > at(row - 1);
      lowest = std::min(lowest, at(row)), highest = std::max(highest, at(row));
    }
    // Row numbers have gaps where rows were removed, but sorted measurements have far wider gaps.
    const double span = double{highest} - lowest + 1;
    if (rises) return span <= 10.0 * rows_.size();
    if (span != static_cast<double>(rows_.size())) return false;
    std::vector<float> values = numbers(true);
    return distinct(values) == rows_.size();
  }

  /// Classifies a column that has no text cells.
  Kind kind_of_numbers() const {
    if (is_one_of(word_, {"date", "datetime", "timestamp", "yyyymmdd"})) return Kind::kDates;
    if (holds_row_numbers()) return Kind::kRowNumbers;
    const bool identifies = is_one_of(word_, {"id", "uid", "uuid", "identifier"});
    if (!identifies && !is_one_of(word_, {"index", "row", "no", "nr", "number", "key", "#"})) {
      return Kind::kNumbers;
    }
    std::vector<float> values = numbers(true);
    const Index count = std::ssize(values), different = distinct(values);
    if (count == 0) return Kind::kNumbers;
    if (!identifies) {
      return count >= kFewestRows && different == count ? Kind::kIdentifiers : Kind::kNumbers;
    }
    // Identifiers above 2^24 collide when rounded to float, so they could look like a few
    // categories.
    const bool merged = values[different - 1] > 0x1p24F;
    return merged || 2 * different > count ? Kind::kIdentifiers : Kind::kCategories;
  }

  /// Classifies a column that has `cells` text cells, of which `counts[i]` hold `names[i]`.
  /// Returning kNumbers makes `encode` refuse the column, with the line of its first text.
  Kind kind_of_texts(const std::vector<std::string>& names, const std::vector<Index>& counts,
                     Index cells) const {
    const auto mostly = [&](bool (*test)(std::string_view)) {
      Index passed = 0;
      for (std::size_t code = 0; code < names.size(); ++code) {
        if (counts[code] > 0 && test(names[code])) passed += counts[code];
      }
      return 2 * passed > cells;
    };
    std::vector<float> values = numbers(false);
    const Index filled = cells + std::ssize(values);
    const Index different =
        distinct(values) + std::ranges::count_if(counts, [](Index count) { return count > 0; });
    const bool few = different <= kFewestRows && 5 * different <= filled;
    const bool unique = filled >= kFewestRows && 2 * different > filled;

    if (unique && is_one_of(word_, {"id", "uid", "uuid", "identifier"})) return Kind::kIdentifiers;
    if (2 * cells > filled && mostly(is_date)) return Kind::kDates;
    if (mostly(is_formatted_number) || (!few && mostly(has_unit))) return Kind::kNumbers;
    // Here at least half of the cells are numbers. If there are few distinct values and some text
    // recurs, such as "3+", that text is a category and not a typing error.
    if (2 * cells <= filled) {
      return few && std::ranges::max(counts) >= 3 ? Kind::kCategories : Kind::kNumbers;
    }
    return unique ? Kind::kFreeText : Kind::kCategories;
  }

  const RawTable& table_;
  Index feature_;
  IndexRange rows_;
  std::string word_;
};

/// Tells the user which columns were found to be categorical, and which were left out.
void mention_column_kinds(const std::map<Kind, std::vector<std::string>>& found,
                          const std::string& source, const Notify& notify) {
  const std::map<Kind, const char*> reasons{{Kind::kIdentifiers, "identifiers"},
                                            {Kind::kRowNumbers, "row numbers"},
                                            {Kind::kDates, "dates"},
                                            {Kind::kFreeText, "names or free text"}};
  for (auto [kind, columns] : found) {
    constexpr std::size_t kMostNamed = 12;
    if (columns.size() > kMostNamed) {
      columns[kMostNamed] = fmt::format("and {} more", columns.size() - kMostNamed);
      columns.resize(kMostNamed + 1);
    }
    const std::string names = (columns.size() > 1 ? "columns " : "column ") + join(columns);
    if (kind == Kind::kCategories) {
      notify(fmt::format("{}: found categories in {}", source, names));
    } else {
      notify(fmt::format("{}: left out {}, as {}; data.numeric or data.categorical keeps a column",
                         source, names, reasons.at(kind)));
    }
  }
}

}  // namespace

Columns infer_column_kinds(const RawTable& table, Columns columns, IndexRange rows,
                           const Notify& notify) {
  std::map<Kind, std::vector<std::string>> found;
  Index features = 0;
  for (Index column = 0; column < std::ssize(columns.roles); ++column) {
    Index& role = columns.roles[column];
    if (role < 0) continue;
    const ColumnProfile profile(table, role, rows,
                                columns.names.empty() ? "" : columns.names[column]);
    Kind kind =
        std::ranges::count(columns.categorical, column) > 0 ? Kind::kCategories : Kind::kNumbers;
    if (kind == Kind::kNumbers && std::ranges::count(columns.numeric, column) == 0) {
      kind = profile.kind();
      if (kind != Kind::kNumbers) found[kind].push_back(columns.title(column));
    }
    const bool kept = kind == Kind::kNumbers || kind == Kind::kCategories;
    role = kept ? features++ : Columns::kIgnored;
    if (kept)
      columns.levels.push_back(kind == Kind::kNumbers ? std::vector<std::string>()
                                                      : profile.levels(columns.coded));
  }
  mention_column_kinds(found, table.data.source, notify);
  if (features == 0) throw InputError(table.data.source + " has no column of features");
  if (!columns.has_levels()) columns.levels.clear();
  return columns;
}

}  // namespace nestgrad
