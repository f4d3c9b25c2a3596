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
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Formats text for a message: it is put in single quotes, cut off after about 60 bytes, and its
/// control characters are shown as escapes.
std::string quote(std::string_view text);
/// Quotes and joins the first ten items, and says how many more there are.
std::string quote_some(const std::vector<std::string>& items);
/// Formats text as a CSV cell, in double quotes where needed. A formula gets a leading
/// apostrophe, so that a spreadsheet does not evaluate it. Numbers and plain text with a sign, such
/// as "+49 30 1234", do not.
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

/// Calls `visit(line, number)` for each line, without its end, which may be LF, CR LF or CR. Lines
/// are numbered from 1.
template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  for (Index number = 1; !text.empty(); ++number) {
    std::size_t end = 0;
    while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
    visit(text.substr(0, end), number);
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
}

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
/// Returns whether the byte is an ASCII letter.
constexpr bool is_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }

/// Parses the whole of `text` as a number, or returns nullopt. A leading plus sign or Unicode minus
/// sign is accepted, and so are "inf" and "nan".
std::optional<double> parse_number(std::string_view text, char decimal_point = '.');

/// Formats a duration as "4.2 s", "3:05" or "1:02:03".
std::string clock_text(double seconds);

}  // namespace nestgrad
