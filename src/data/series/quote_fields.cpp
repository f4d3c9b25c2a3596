#include "data/series/quote_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/table/time_index.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// What the header says of a column.
struct QuoteName {
  std::string field;
  std::string asset;
};

bool is_field(std::string_view name) { return field_named(name) != QuoteField::kUnknown; }

/// Splits a name such as "AAPL.Close", "Adj Close_AAPL" or, from pandas, "('Close', 'AAPL')". The
/// field is the longest that fits, and is empty if none does.
QuoteName split_name(std::string_view name) {
  const auto bare = [](std::string_view part) {
    part.remove_prefix(std::min(part.size(), part.find_first_not_of("('\" ")));
    return std::string(part.substr(0, part.find_last_not_of(")'\", ") + 1));
  };
  QuoteName best;
  for (std::size_t at = 0; (at = name.find_first_of("._ :,", at)) != std::string::npos; ++at) {
    const std::string left = bare(name.substr(0, at)), right = bare(name.substr(at + 1));
    for (const QuoteName& own : {QuoteName{left, right}, QuoteName{right, left}}) {
      if (is_field(own.field) && !own.asset.empty() &&
          plain_name(own.field).size() > plain_name(best.field).size())
        best = own;
    }
  }
  return best;
}

/// Reads a header that has a row of fields and a row of assets, in either order. Returns nothing
/// for another header.
std::vector<QuoteName> names_in_header_rows(const CellTable& table,
                                            const std::vector<Index>& columns) {
  std::vector<std::vector<std::string>> rows;
  for (const std::vector<std::string>& header : table.header_rows) {
    // A spreadsheet merges equal neighbours, and keeps the text only in the first of them.
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const Index column : columns)
      cells.push_back(header[column].empty() && !cells.empty() ? cells.back() : header[column]);
    if (!cells[0].empty()) rows.push_back(std::move(cells));
  }
  if (rows.size() < 2) return {};
  const auto fields_in = [&](std::size_t row) {
    return std::ranges::count_if(rows[row], is_field);
  };
  const std::size_t fields = fields_in(1) > fields_in(0) ? 1 : 0;
  if (2 * fields_in(fields) <= std::ssize(columns)) return {};
  std::vector<QuoteName> names;
  for (std::size_t k = 0; k < columns.size(); ++k)
    names.push_back({rows[fields][k], rows[1 - fields][k]});
  return names;
}

/// Reads a header of one row, whose names are all fields of one asset, or all name an asset too.
std::vector<QuoteName> names_in_one_row(const CellTable& table, const std::vector<Index>& columns,
                                        const DataOptions& options) {
  std::vector<QuoteName> whole, split;
  Index fields = 0;
  for (const Index column : columns) {
    const std::string& name = table.names[column];
    whole.push_back({name, name});
    fields += is_field(name) ? 1 : 0;
    split.push_back(is_field(name) ? QuoteName() : split_name(name));
  }
  const auto lacks_field = [](const QuoteName& name) { return name.field.empty(); };
  const auto has_other_field = [&](const QuoteName& name) { return name.field != split[0].field; };
  if (std::ranges::none_of(split, lacks_field) &&
      (std::ranges::any_of(split, has_other_field) || table.names[columns[0]].starts_with('(')))
    return split;
  // OPEN and LOW are also tickers, so fields must be at least half of the names.
  const bool is_named = std::ranges::any_of(
      whole, [&](const QuoteName& name) { return same_name(name.field, options.series.value); });
  const auto is_value = [](const QuoteName& name) {
    return values_of_field(name.field).has_value();
  };
  const bool are_fields = 2 * fields >= std::ssize(whole) && std::ranges::any_of(whole, is_value) &&
                          (fields > 1 || whole.size() == 1);
  return are_fields || (is_named && !options.series.value.empty()) ? whole
                                                                   : std::vector<QuoteName>();
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char letter) { return !is_letter(letter) && !is_digit(letter); });
  return plain;
}

QuoteField field_named(std::string_view name) {
  const std::string plain = plain_name(name);
  if (is_one_of(plain, {"adjclose", "adjustedclose", "adjusted", "closeadj", "closeadjusted",
                        "adjprice", "adjustedprice", "adjclosingprice"}))
    return QuoteField::kAdjustedClose;
  if (is_one_of(plain, {"return", "returns", "ret", "totalreturn", "dailyreturn", "monthlyreturn",
                        "pctchange", "dlyret", "mthret"}))
    return QuoteField::kReturn;
  if (is_one_of(plain, {"close", "closelast", "closeprice", "closingprice", "pxlast"}))
    return QuoteField::kClose;
  if (is_one_of(plain, {"price", "prices", "last", "lastprice", "prc", "nav", "settle"}))
    return QuoteField::kPrice;
  if (plain == "value") return QuoteField::kValue;
  return is_one_of(plain, {"open", "high", "low", "volume", "vol", "adjopen", "adjhigh", "adjlow",
                           "adjvolume", "dividends", "stocksplits", "capitalgains", "change",
                           "vwap", "openint", "marketcap"})
             ? QuoteField::kOther
             : QuoteField::kUnknown;
}

std::optional<AssetValues> values_of_field(std::string_view name) {
  const QuoteField field = field_named(name);
  if (field <= QuoteField::kValue) return std::nullopt;
  return field == QuoteField::kReturn ? AssetValues::kReturns : AssetValues::kPrices;
}

Index choose_field(const std::vector<std::string>& names, const std::string& source,
                   const TableRequest& request) {
  if (const std::string& wanted = request.options.series.value; !wanted.empty())
    return find_column({names, std::vector<Index>(names.size())}, wanted, "data.value", source);
  const auto best = std::ranges::max_element(names, {}, field_named);
  if (best == names.end() || field_named(*best) < QuoteField::kValue) return -1;
  std::vector<std::string> others = names;
  std::erase(others, *best);
  std::erase(others, "");
  if (!others.empty()) {
    request.notify(fmt::format("{}: took {}, and left out {}; data.value names another", source,
                               quote(*best), quote_some(others)));
  }
  return best - names.begin();
}

void keep_one_field(CellTable& table, const TableRequest& request) {
  if (table.names.empty()) return;
  const std::vector<Index> index = time_index_columns(table, request.options);
  const auto is_ignored = [&](Index column) {
    return std::ranges::any_of(request.options.columns.ignore, [&](const std::string& name) {
      return table.header_rows.empty() && same_name(name, table.names[column]);
    });
  };
  std::vector<Index> columns;
  for (Index column = 0; column < table.width(); ++column) {
    // A volume is a large whole number, as a date may be.
    const bool is_date = std::ranges::count(index, column) > 0 && !is_field(table.names[column]);
    const bool is_unnamed = table.header_rows.empty() && table.names[column].empty();
    const bool heads_dates =
        !table.header_rows.empty() && column == 0 && !index.empty() && index[0] == 0;
    if (!is_date && !heads_dates && !is_unnamed && !is_ignored(column)) columns.push_back(column);
  }
  if (columns.empty()) return;
  std::vector<QuoteName> names = names_in_header_rows(table, columns);
  const bool has_asset_row = !names.empty();
  if (!has_asset_row) names = names_in_one_row(table, columns, request.options);
  if (names.empty()) return;
  std::vector<std::string> fields;
  for (const QuoteName& name : names) {
    if (std::ranges::count(fields, name.field) == 0) fields.push_back(name.field);
  }
  // yfinance adds an empty 'Adj Close' for a ticker that it failed to download.
  const auto lacks_assets = [&](const std::string& field) {
    return field_named(field) == QuoteField::kAdjustedClose &&
           std::ranges::count(names, field, &QuoteName::field) <
               std::ranges::count(names, "Close", &QuoteName::field);
  };
  std::erase_if(fields, lacks_assets);
  const Index chosen = choose_field(fields, table.source, request);
  if (chosen < 0 && fields.size() > 1) {
    throw InputError(fmt::format("{} has {} for each asset; name one of them in data.value",
                                 table.source, quote_some(fields)));
  }
  const std::string& field = fields[std::max<Index>(chosen, 0)];
  if (has_asset_row && columns[0] == 1) table.names[0] = "Date";
  for (Index k = std::ssize(columns) - 1; k >= 0; --k) {
    table.names[columns[k]] = names[k].asset;
    if (names[k].field == field) continue;
    table.names.erase(table.names.begin() + columns[k]);
    table.columns.erase(table.columns.begin() + columns[k]);
  }
  table.header_rows.clear();
  table.origin.series.named_values = values_of_field(field);
}

}  // namespace nestgrad
