#include "data/series/long_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/memory.h"
#include "base/unicode.h"
#include "data/series/quote_fields.h"
#include "data/table/categories.h"
#include "data/table/cells/written_date.h"
#include "data/table/formats/layout.h"
#include "data/table/table_encoder.h"
#include "data/table/time_index.h"
#include "data/usable_rows.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// The usual names of a column of assets, from the best on.
constexpr std::array<std::string_view, 18> kAssetColumns{
    "permno", "ticker", "symbol", "tic",  "asset", "stock",   "security", "instrument", "isin",
    "cusip",  "ric",    "code",   "fund", "coin",  "company", "name",     "id",         "variable"};

Columns all_columns_of(const CellTable& table) {
  return {table.names, std::vector<Index>(table.width(), Columns::kIgnored)};
}

bool is_listed(const std::vector<std::string>& list, const std::string& name) {
  return std::ranges::any_of(list, [&](const std::string& own) { return same_name(own, name); });
}

/// Returns the columns that are neither dates nor ignored.
std::vector<Index> free_columns(const CellTable& table, const std::vector<Index>& index,
                                const DataOptions& options) {
  std::vector<Index> columns = row_numbers(table.width());
  std::erase_if(columns, [&](Index column) {
    return std::ranges::count(index, column) > 0 ||
           is_listed(options.columns.ignore, std::to_string(column)) ||
           (!table.names.empty() && is_listed(options.columns.ignore, table.names[column]));
  });
  return columns;
}

/// Returns whether most cells of a column, from all over the table, are words or tickers.
bool holds_texts(const Cells& cells) {
  constexpr Index kSampleRows = 256;
  if (!cells.numbers().empty()) return false;
  Index balance = 0;
  cells.for_each([&, step = cells.size() / kSampleRows + 1](Index row, std::string_view cell) {
    if (row % step != 0 || is_missing_mark(cell) || is_placeholder(cell)) return;
    balance += is_text_cell(cell) || is_numeric_ticker(cell) ? 1 : -1;
  });
  return balance > 0;
}

/// Returns a column's different cells. Only an empty one has no code, since NA is a ticker.
Categories distinct_cells(const Cells& cells, CategoryBuilder::Speller spell) {
  CategoryBuilder builder(spell);
  cells.for_each([&](Index /*row*/, std::string_view cell) { builder.add_unless_empty(cell); });
  return builder.finish();
}

std::string as_typed(std::string_view cell) { return std::string(cell); }

/// Exchanges in different time zones write one day differently.
std::string as_one_date(std::string_view cell) {
  const std::optional<WrittenDate> date = parse_written_date(cell);
  const bool has_clock = date && cell.find(':') != std::string_view::npos;
  return has_clock && date->day_first == date->month_first ? iso_date(date->day_first)
                                                           : std::string(cell);
}

/// Returns whether a column holds whole numbers that recur, as the codes of assets do.
bool holds_codes(const Cells& cells) {
  const auto is_whole = [](const std::string& cell) { return std::ranges::all_of(cell, is_digit); };
  if (!std::ranges::all_of(cells.first(8), is_whole)) return false;
  const std::vector<std::string> codes = distinct_cells(cells, as_typed).names;
  return !codes.empty() && 2 * std::ssize(codes) <= cells.size() &&
         std::ranges::all_of(codes, is_whole);
}

bool repeats_cells(const Cells& cells) {
  return 10 * std::ssize(distinct_cells(cells, as_typed).names) <= 9 * cells.size();
}

/// Returns the columns that give a row's date: one of dates, or else those such as year and month.
std::vector<Index> date_columns_of(const CellTable& table, const std::vector<Index>& index,
                                   const DataOptions& options) {
  if (!options.series.time.empty())
    return {find_column(all_columns_of(table), options.series.time, "data.time", table.source)};
  for (const Index column : index) {
    if (std::ranges::any_of(table.columns[column].first(8), is_date_text)) return {column};
  }
  // A column that counts the rows has no repeats.
  std::vector<Index> repeating = index;
  std::erase_if(repeating, [&](Index column) { return !repeats_cells(table.columns[column]); });
  return repeating.empty() ? index : repeating;
}

Categories dates_of_rows(const CellTable& table, const std::vector<Index>& columns) {
  if (columns.size() == 1) return distinct_cells(table.columns[columns[0]], as_one_date);
  std::vector<std::string> dates(table.rows);
  for (const Index column : columns) {
    table.columns[column].for_each([&](Index row, std::string_view cell) {
      dates[row].append(dates[row].empty() ? "" : " ").append(cell);
    });
  }
  CategoryBuilder builder(as_typed);
  for (const std::string& date : dates) builder.add_unless_empty(date);
  return builder.finish();
}

/// Names that differ only in case are one asset, which has the most frequent spelling.
Categories assets_of_rows(const CellTable& table, Index column, const TableRequest& request) {
  Categories assets = distinct_cells(table.columns[column], as_typed);
  if (request.options.exact_labels) return assets;
  const std::vector<std::vector<Index>> rows = assets.rows_by_name();
  std::vector<Index> codes = row_numbers(std::ssize(rows));
  std::ranges::stable_sort(codes, std::greater(), [&](Index code) { return rows[code].size(); });
  std::map<std::string, std::string> spellings;
  std::vector<std::string> merged;
  for (const Index code : codes) {
    const std::string& name = assets.names[code];
    if (!spellings.emplace(folded(name), name).second) merged.push_back(name);
  }
  if (merged.empty()) return assets;
  request.notify(fmt::format(
      "{}: read {} as the assets that are spelled alike; data.exact_labels = true keeps them apart",
      table.source, quote_some(merged)));
  rename(assets, [&](std::string_view name) { return spellings.at(folded(name)); });
  return assets;
}

/// Returns an origin with the time of each of the different dates.
Origin read_dates(const CellTable& table, const Categories& dates, DateOrder order) {
  CellTable distinct(table.source, "");
  distinct.columns.resize(1);
  for (const std::string& date : dates.names) distinct.columns[0].add(date);
  distinct.rows = std::ssize(dates.names);
  read_time_index(distinct, {0}, order);
  Origin& origin = distinct.origin;
  if (origin.series.has_calendar) return origin;
  // Numbers, and texts such as 2024Q1 that start with the year, sort by their digits.
  const auto odd = std::ranges::find_if(dates.names, [](const std::string& date) {
    const bool has_year = date.size() >= 4 && std::all_of(date.begin(), date.begin() + 4, is_digit);
    const bool has_day = std::ranges::count(date, '-') >= 2;
    return !parse_number(date) && (!has_year || has_day) && !parse_written_date(date);
  });
  const bool are_written = std::ranges::any_of(
      dates.names, [](const std::string& date) { return parse_written_date(date).has_value(); });
  if (odd != dates.names.end() || are_written) {
    const auto code = odd == dates.names.end() ? 0 : odd - dates.names.begin();
    throw InputError(
        fmt::format("{}: {} cannot be read as a date like the others; write them as 2024-01-31",
                    table.place(std::ranges::find(dates.codes, code) - dates.codes.begin()),
                    quote(dates.names[code])));
  }
  if (std::ranges::all_of(dates.names, [](auto& date) { return parse_number(date).has_value(); }))
    return origin;
  std::vector<Index> sorted = row_numbers(distinct.rows);
  std::ranges::sort(sorted, [&](Index a, Index b) {
    return strverscmp(dates.names[a].c_str(), dates.names[b].c_str()) < 0;
  });
  for (Index k = 0; k < distinct.rows; ++k) origin.times[sorted[k]] = static_cast<double>(k);
  return origin;
}

Index find_value_column(const CellTable& table, std::vector<Index> columns,
                        const TableRequest& request) {
  const std::string& wanted = request.options.series.value;
  if (!wanted.empty())
    return find_column(all_columns_of(table), wanted, "data.value", table.source);
  std::erase_if(columns, [&](Index column) { return holds_texts(table.columns[column]); });
  if (columns.size() == 1) return columns[0];
  std::vector<std::string> names, titles;
  for (const Index column : columns) {
    if (!table.names.empty()) names.push_back(table.names[column]);
    titles.push_back(all_columns_of(table).title(column));
  }
  if (const Index chosen = choose_field(names, table.source, request); chosen >= 0)
    return columns[chosen];
  throw InputError(fmt::format(
      "{} has a row for each date and asset; name its column of prices or returns in data.value{}",
      table.source, titles.empty() ? "" : " (" + join(titles) + ")"));
}

void reject_rows_without(const Categories& keys, const char* what, CellTable& table,
                         BadRowPolicy policy) {
  std::set<Index> known;
  for (const BadRow& bad : table.origin.bad_rows) known.insert(bad.row);
  for (Index row = 0; row < table.rows; ++row) {
    if (keys.codes[row] != Categories::kUnknown || known.contains(row)) continue;
    reject_row({table.origin.part_of(table.source, row).path, row,
                fmt::format("{}: the {} is missing", table.place(row), what)},
               policy, table.origin.bad_rows);
  }
}

/// Returns the column with a usual name for one of assets. An asset may itself be called FUND, so
/// the cells must fit too. In a header of several rows, "Ticker" stands above the dates.
std::optional<Index> column_named_for_assets(const CellTable& table, const DataOptions& options) {
  if (table.names.empty()) return std::nullopt;
  const std::vector<Index> columns = free_columns(table, {}, options);
  for (const std::string_view name : kAssetColumns) {
    for (const Index column : columns) {
      if (plain_name(table.names[column]) != name || (column == 0 && !table.header_rows.empty()))
        continue;
      const Cells& cells = table.columns[column];
      if (holds_texts(cells) ? repeats_cells(cells) : holds_codes(cells)) return column;
    }
  }
  return std::nullopt;
}

/// Returns the columns of the wide table for a run's first file.
Columns wide_columns(const CellTable& table, std::vector<std::string> assets,
                     const DataOptions& options) {
  const std::vector<std::string>& ignore = options.columns.ignore;
  for (const std::string& name : ignore) {
    if (!is_listed(assets, name))
      find_column(all_columns_of(table), name, "data.ignore", table.source);
  }
  std::erase_if(assets, [&](const std::string& name) { return is_listed(ignore, name); });
  if (assets.empty()) throw InputError(table.source + " has no asset that is not ignored");
  std::ranges::sort(assets);
  Columns columns{{"date"}, {Columns::kIgnored}};
  for (std::string& name : assets) {
    columns.roles.push_back(std::ssize(columns.names) - 1);
    columns.names.push_back(std::move(name));
  }
  return columns;
}

/// Returns the feature of each of a file's assets, or -1 if it has none.
std::vector<Index> features_of_assets(const std::vector<std::string>& assets,
                                      const std::vector<std::string>& features,
                                      const std::string& source, const TableRequest& request) {
  std::map<std::string, Index> exact, loose;
  for (Index k = 0; k < std::ssize(features); ++k)
    exact.emplace(features[k], k), loose.emplace(folded(features[k]), k);
  std::vector<Index> found;
  std::vector<std::string> extra, absent = features;
  for (const std::string& name : assets) {
    const auto similar = loose.find(folded(name));
    found.push_back(exact.contains(name)     ? exact[name]
                    : similar != loose.end() ? similar->second
                                             : -1);
    if (found.back() >= 0) absent[found.back()].clear();
    if (found.back() < 0 && !is_listed(request.options.columns.ignore, name)) extra.push_back(name);
  }
  std::erase(absent, "");
  if (absent.size() == features.size()) {
    throw InputError(fmt::format("the assets of {} ({}) are none of the training data's ({})",
                                 source, quote_some(assets), quote_some(features)));
  }
  if (!absent.empty())
    request.notify(fmt::format("{} has no row of {}", source, quote_some(absent)));
  if (!extra.empty()) {
    request.notify(fmt::format("{}: passed over {}, which the training data lacks", source,
                               quote_some(extra)));
  }
  return found;
}

/// The values of a long table, and the row of them that fills each cell of the wide one, or -1.
struct LongRows {
  Dataset values;
  std::vector<Index> row_of_cell;
};

}  // namespace

std::optional<Index> find_asset_column(const CellTable& table, const DataOptions& options) {
  if (!options.series.asset.empty() || !options.columns.group.empty()) {
    const bool is_group = options.series.asset.empty();
    return find_column(all_columns_of(table),
                       is_group ? options.columns.group : options.series.asset,
                       is_group ? "data.group" : "data.asset", table.source);
  }
  const std::vector<Index> index = time_index_columns(table, options);
  if (index.empty()) return std::nullopt;
  if (const std::optional<Index> named = column_named_for_assets(table, options)) return named;
  const std::vector<Index> date_columns = date_columns_of(table, index, options);
  if (10 * std::ssize(dates_of_rows(table, date_columns).names) > 9 * table.rows)
    return std::nullopt;
  const auto columns_that = [&](bool (*holds)(const Cells&)) {
    std::vector<Index> columns = free_columns(table, index, options);
    std::erase_if(columns, [&](Index column) { return !holds(table.columns[column]); });
    return columns;
  };
  std::vector<Index> columns = columns_that(holds_texts);
  if (columns.empty()) columns = columns_that(holds_codes);
  if (columns.empty()) return std::nullopt;
  if (columns.size() == 1) return columns[0];
  std::vector<std::string> titles;
  titles.reserve(columns.size());
  for (const Index column : columns) titles.push_back(all_columns_of(table).title(column));
  throw InputError(fmt::format(
      "{} has several rows for each date; name the column of their assets in data.asset ({})",
      table.source, join(titles)));
}

void lengthen_single_asset(CellTable& table, const std::string& name, const DataOptions& options) {
  if (table.names.empty()) return;
  const std::vector<Index> index = time_index_columns(table, options);
  const std::vector<Index> columns = free_columns(table, index, options);
  if (index.empty() || columns.size() != 1) return;
  const std::vector<Index> dates = date_columns_of(table, index, options);
  if (dates.size() != 1) return;
  const std::string column = table.names[columns[0]];
  const bool names_field =
      field_named(column) != QuoteField::kUnknown || same_name(column, options.series.value);
  Cells assets;
  for (Index row = 0; row < table.rows; ++row) assets.add(names_field ? name : column);
  table.columns = {std::move(table.columns[dates[0]]), assets,
                   std::move(table.columns[columns[0]])};
  table.names = {options.series.time.empty() ? "date" : options.series.time, "ticker",
                 names_field                    ? column
                 : options.series.value.empty() ? "value"
                                                : options.series.value};
}

Dataset read_long_table(CellTable table, Index asset_column, Columns& columns,
                        const TableRequest& request) {
  const DataOptions& options = request.options;
  std::vector<Index> index = time_index_columns(table, options);
  std::erase(index, asset_column);
  const std::vector<Index> date_columns = date_columns_of(table, index, options);
  if (date_columns.empty())
    throw InputError(table.source + " has no column of dates; name it in data.time");
  const Categories dates = dates_of_rows(table, date_columns);
  const Categories assets = assets_of_rows(table, asset_column, request);
  reject_rows_without(dates, "date", table, options.bad_rows);
  reject_rows_without(assets, "asset", table, options.bad_rows);
  index.push_back(asset_column);
  const Index value_column = find_value_column(table, free_columns(table, index, options), request);
  Dataset wide;
  wide.source = table.source;
  wide.origin = read_dates(table, dates, options.table.date_order);
  const bool is_first = columns.roles.empty();
  if (is_first) columns = wide_columns(table, assets.names, options);
  const std::vector<std::string> names = columns.feature_names();
  const std::vector<Index> features = features_of_assets(assets.names, names, wide.source, request);

  // The oldest date is the first row, and two spellings of one time are one row.
  std::map<double, Index> period_at;
  for (const double time : wide.origin.times) period_at.emplace(time, 0);
  for (auto& [time, period] : period_at) period = wide.rows++;
  std::vector<Index> periods;
  const std::vector<double> times =
      std::exchange(wide.origin.times, std::vector<double>(wide.rows));
  const std::vector<std::string> labels =
      std::exchange(wide.origin.dates, std::vector<std::string>(wide.rows));
  for (std::size_t code = 0; code < times.size(); ++code) {
    periods.push_back(period_at[times[code]]);
    wide.origin.times[periods.back()] = times[code];
    wide.origin.dates[periods.back()] = labels[code];
  }

  Columns own = all_columns_of(table);
  own.roles[value_column] = 0;
  const std::string value_name = own.describe(value_column);
  request.notify(fmt::format("{} has a row for each date and asset: {} in {}, with values in {}",
                             wide.source, count_of(std::ssize(assets.names), "asset"),
                             own.describe(asset_column), value_name));
  const std::optional<AssetValues> named =
      table.names.empty() ? std::nullopt : values_of_field(table.names[value_column]);
  const IndexRange all{0, table.rows};
  TableEncoder encoder(std::move(table), own, options, request.notify);
  const Spelling spelling = encoder.choose_inputs(all, false).input(0).spelling;
  for (Index k = 0; is_first && k < std::ssize(names); ++k)
    columns.inputs.push_back({k, Columns::Part::kValue, spelling});
  const auto rows = std::make_shared<LongRows>(LongRows{encoder.encode(), {}});
  Dataset& values = rows->values;
  keep_usable_rows(values, options, request.notify);

  const Index width = std::ssize(names);
  require_memory(static_cast<double>(wide.rows) * width * (sizeof(float) + sizeof(Index)),
                 fmt::format("{}, with {} of {},", wide.source, count_of(wide.rows, "date"),
                             count_of(width, "asset")));
  wide.shape = {width};
  wide.numbers.assign(wide.rows * width, NAN);
  rows->row_of_cell.assign(wide.rows * width, -1);
  for (Index row = 0; row < values.rows; ++row) {
    const Index number = values.number_of(row), feature = features[assets.codes[number]];
    if (feature < 0) continue;
    const Index period = periods[dates.codes[number]], cell = period * width + feature;
    if (const Index other = std::exchange(rows->row_of_cell[cell], row); other >= 0) {
      throw InputError(fmt::format("{}: {} has a second row of {}, after {}; remove one of the two",
                                   values.place(row), quote(names[feature]),
                                   quote(wide.origin.dates[period]), values.place(other)));
    }
    wide.numbers[cell] = values.numbers[row];
  }
  wide.origin.format = values.origin.format;
  wide.origin.bad_rows = values.origin.bad_rows;
  wide.origin.series.named_values = named ? named : values.origin.series.named_values;
  wide.origin.series.place_of_cell = [=](Index period, const std::string& asset) {
    const Index feature = std::ranges::find(names, asset) - names.begin();
    return rows->values.place(rows->row_of_cell[period * width + feature]) + ": " + value_name;
  };
  return wide;
}

}  // namespace nestgrad
