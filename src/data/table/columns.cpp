#include "data/table/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the column that `wanted` gives by name or by number. `key` is the setting to name in an
/// error message.
Index find_column(const Columns& columns, const std::string& wanted, const char* key,
                  const std::string& source) {
  const std::vector<std::string>& names = columns.names;
  const Index count = std::ssize(columns.roles);
  auto named = std::find(names.begin(), names.end(), wanted);
  if (named == names.end()) {
    named = std::find_if(names.begin(), names.end(),
                         [&](auto& name) { return same_name(name, wanted); });
  }
  if (named != names.end()) {
    if (std::count(names.begin(), names.end(), *named) == 1) return named - names.begin();
    throw InputError(fmt::format("{}: {} has several columns named {}; give a number instead", key,
                                 source, quote(wanted)));
  }
  const double number = parse_number(wanted).value_or(NAN);
  if (number == std::floor(number) && number >= -count && number < count) {
    return static_cast<Index>(number) + (number < 0 ? count : 0);
  }
  throw InputError(fmt::format("{}: {} has no column {}; {}", key, source, quote(wanted),
                               names.empty() || !std::isnan(number)
                                   ? fmt::format("its columns are numbered 0 to {}{}", count - 1,
                                                 names.empty() ? ", and it has no header" : "")
                                   : "the nearest is " + quote(nearest(wanted, names))));
}

/// Returns whether this is the unnamed first column in which pandas and R write row numbers.
bool is_row_index(const std::vector<std::string>& names, Index column) {
  return column == 0 && !names.empty() && (names[0].empty() || names[0] == "Unnamed: 0");
}

/// Gives each name the role of the column of `first` with that name. Feature columns of `first`
/// that find no match are added to `absent`, and names that find no match to `extra`.
std::vector<Index> roles_by_name(const std::vector<std::string>& names, const Columns& first,
                                 std::vector<std::string>& absent,
                                 std::vector<std::string>& extra) {
  // A multimap keeps equal names in order, so that duplicates are matched from left to right.
  std::multimap<std::string, Index> unmatched;
  for (Index i = 0; i < std::ssize(first.names); ++i)
    unmatched.emplace(lower_case(first.names[i]), i);
  std::vector<Index> roles;
  for (const std::string& name : names) {
    auto [match, end] = unmatched.equal_range(lower_case(name));
    if (match == end) {
      if (!is_row_index(names, std::ssize(roles))) extra.push_back(name);
      roles.push_back(Columns::kIgnored);
      continue;
    }
    const auto exact =
        std::find_if(match, end, [&](auto& it) { return first.names[it.second] == name; });
    if (exact != end) match = exact;
    roles.push_back(first.roles[match->second]);
    unmatched.erase(match);
  }
  for (const auto& [name, column] : unmatched) {
    if (first.roles[column] >= 0) absent.push_back(first.names[column]);
  }
  return roles;
}

/// Returns the roles of `first` for a table of `count` columns. If that table is narrower, columns
/// that hold no features are assumed to be absent, one kind at a time, until the widths agree.
std::vector<Index> roles_by_position(Index count, const Columns& first, bool new_rows,
                                     const std::string& source) {
  std::vector<Index> roles = first.roles;
  for (const Index optional : {new_rows ? Columns::kLabel : Columns::kGroup, Columns::kGroup,
                               Columns::kLabel, Columns::kIgnored}) {
    if (std::ssize(roles) > count) std::erase(roles, optional);
  }
  if (std::ssize(roles) == count) return roles;
  throw InputError(fmt::format("{} has {}, but the training data has {}", source,
                               count_of(count, "column"), first.roles.size()));
}

}  // namespace

Index Columns::feature_count() const {
  return std::count_if(roles.begin(), roles.end(), [](Index role) { return role >= 0; });
}

bool Columns::has_levels() const {
  return std::ranges::any_of(levels, [](const auto& own) { return !own.empty(); });
}

std::span<const std::string> Columns::levels_of(Index role) const {
  return levels.empty() ? std::span<const std::string>() : levels[role];
}

std::vector<Index> Columns::feature_starts() const {
  std::vector<Index> starts{0};
  for (Index role = 0, count = feature_count(); role < count; ++role) {
    starts.push_back(starts.back() + (coded ? 1 : std::max<Index>(1, std::ssize(levels_of(role)))));
  }
  return starts;
}

std::string Columns::title(Index column) const {
  return names.empty() || names[column].empty() ? std::to_string(column) : quote(names[column]);
}

std::string Columns::describe(Index column) const { return "column " + title(column); }

std::vector<std::string> Columns::feature_names() const {
  const std::vector<Index> starts = feature_starts();
  std::vector<std::string> features(starts.back());
  for (Index column = 0; column < std::ssize(roles); ++column) {
    if (roles[column] < 0) continue;
    const std::string name = names.empty() ? std::to_string(column) : names[column];
    auto feature = features.begin() + starts[roles[column]];
    *feature = name;
    if (coded) continue;
    for (const std::string& level : levels_of(roles[column]))
      *feature++ = fmt::format("{}={}", name, level);
  }
  return features;
}

bool same_name(const std::string& a, const std::string& b) {
  return lower_case(trim(a)) == lower_case(trim(b));
}

Columns choose_columns(std::vector<std::string> names, Index count, const ColumnChoice& choice,
                       const std::string& source, const Notify& notify) {
  // Role 0 marks a column as unassigned, until the feature columns are numbered at the end.
  Columns columns{std::move(names), std::vector<Index>(count, 0)};
  columns.dates = choice.dates;
  for (const std::string& name : choice.numeric) {
    columns.numeric.push_back(find_column(columns, name, "data.numeric", source));
  }
  for (const std::string& name : choice.categorical) {
    columns.categorical.push_back(find_column(columns, name, "data.categorical", source));
  }
  const auto assign = [&](const std::string& wanted, const char* key, Index role) {
    const Index column = find_column(columns, wanted, key, source);
    if (columns.roles[column] < 0 && columns.roles[column] != role) {
      throw InputError(
          fmt::format("{}: {} of {} is {} already", key, columns.describe(column), source,
                      columns.roles[column] == Columns::kGroup ? "the group" : "ignored"));
    }
    columns.roles[column] = role;
  };
  for (const Index column : choice.dates) columns.roles[column] = Columns::kIgnored;
  if (!choice.group.empty()) assign(choice.group, "data.group", Columns::kGroup);
  for (const std::string& name : choice.ignore) assign(name, "data.ignore", Columns::kIgnored);
  const auto last_free = std::find(columns.roles.rbegin(), columns.roles.rend(), 0);
  if (choice.label == kLastColumn && last_free != columns.roles.rend()) {
    *last_free = Columns::kLabel;
  } else if (!choice.label.empty()) {
    assign(choice.label, "data.label", Columns::kLabel);
  }
  if (is_row_index(columns.names, 0) && columns.roles[0] == 0) {
    columns.roles[0] = Columns::kIgnored;
    notify(source + ": the first column has no name, so it is taken for row numbers and left out");
  }

  Index features = 0;
  for (Index& role : columns.roles) {
    if (role == 0) role = features++;
  }
  if (features == 0) throw InputError(source + " has no column of features");
  return columns;
}

Columns match_columns(std::vector<std::string> names, Index count, const Columns& first,
                      const std::vector<std::string>& ignore, bool new_rows,
                      const std::string& source, const Notify& notify) {
  if (names.empty() || first.names.empty()) {
    const bool indexed = is_row_index(names, 0);
    std::vector<Index> roles =
        roles_by_position(count - (indexed ? 1 : 0), first, new_rows, source);
    if (indexed) roles.insert(roles.begin(), Columns::kIgnored);
    return {.names = std::move(names),
            .roles = std::move(roles),
            .levels = first.levels,
            .coded = first.coded};
  }
  std::vector<std::string> absent, extra;
  std::vector<Index> roles = roles_by_name(names, first, absent, extra);
  std::erase_if(extra, [&](const std::string& name) {
    return std::any_of(ignore.begin(), ignore.end(), [&](auto& it) { return same_name(it, name); });
  });
  if (!absent.empty() || (!extra.empty() && !new_rows)) {
    throw InputError(fmt::format("the columns of {} differ from the training data's: it {}{}{}",
                                 source, absent.empty() ? "" : "lacks " + quote_some(absent),
                                 absent.empty() || extra.empty() ? "" : ", and ",
                                 extra.empty() ? "" : "adds " + quote_some(extra)));
  }
  if (!extra.empty())
    notify(fmt::format("{}: the model does not use {}", source, quote_some(extra)));
  return {.names = std::move(names),
          .roles = std::move(roles),
          .levels = first.levels,
          .coded = first.coded};
}

}  // namespace nestgrad
