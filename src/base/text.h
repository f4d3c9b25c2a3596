#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);
/// ASCII letters in lower case.
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Users' text for a message: in quotes, cut short, with control characters made visible.
std::string quote(std::string_view text);
/// The first few items, each quoted.
std::string quote_some(const std::vector<std::string>& items);
/// Users' text as a CSV cell: quoted where needed, and behind an apostrophe if a spreadsheet would
/// take it for a formula.
std::string csv_cell(std::string_view text);
/// Users' text as one word of a shell command.
std::string shell_word(std::string_view text);
/// 20000 as "20,000".
std::string with_commas(Index number);
/// "1 row", "20,000 rows".
std::string count_of(Index number, std::string_view noun);

/// The candidate with the fewest edits from `word`; empty if there is none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// The number that the whole of `text` spells.
std::optional<double> parse_number(std::string_view text, char decimal_point = '.');

}  // namespace nestgrad
