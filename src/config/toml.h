#pragma once

#include <string>
#include <string_view>

#include "config/settings.h"

// Conversion between Settings and TOML text.

namespace nestgrad {

/// Parses a TOML document into settings with dotted keys. `source` is the file name to give in
/// error messages and in each setting's origin. Throws an InputError if the syntax is wrong.
Settings parse_toml(std::string_view text, const std::string& source);

/// Applies one "KEY=VALUE" argument of --set. VALUE is parsed as TOML if possible, and is otherwise
/// taken as a string.
void assign(Settings& settings, std::string_view assignment);

std::string to_toml(const Value& value);
/// Formats the value of `key`, which must be set. If there are keys below it, the result is an
/// inline table that includes them.
std::string to_toml(const Settings& settings, const std::string& key);
/// Formats all settings as a document that parse_toml reads back to the same values.
std::string to_toml(const Settings& settings);

}  // namespace nestgrad
