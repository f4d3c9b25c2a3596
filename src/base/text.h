#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

// Helpers for parsing text, and for putting users' text safely into messages and files.

namespace nestgrad {

/// Removes spaces, tabs and no-break spaces from both ends.
std::string_view trim(std::string_view text);
/// Converts ASCII letters to lower case, and leaves all other bytes as they are.
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Formats text for a message: it is put in single quotes, cut off after about 60 bytes, and its
/// control characters are shown as escapes.
std::string quote(std::string_view text);
/// Quotes and joins the first ten items, and says how many more there are.
std::string quote_some(const std::vector<std::string>& items);
/// Formats text as a CSV cell, in double quotes where needed. Text that a spreadsheet would
/// evaluate as a formula gets a leading apostrophe.
std::string csv_cell(std::string_view text);
/// Quotes text, where needed, so that a shell reads it as a single word.
std::string shell_word(std::string_view text);
/// Formats a number with thousands separators, as in "20,000".
std::string with_commas(Index number);
/// Formats a count with its noun in the singular or plural, as in "1 row" or "20,000 rows".
std::string count_of(Index number, std::string_view noun);

/// Returns the candidate with the smallest edit distance from `word`, or "" if there are no
/// candidates.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Parses the whole of `text` as a number, or returns nullopt. A leading plus sign or Unicode minus
/// sign is accepted, and so are "inf" and "nan".
std::optional<double> parse_number(std::string_view text, char decimal_point = '.');

}  // namespace nestgrad
