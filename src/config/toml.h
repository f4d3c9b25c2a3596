#pragma once

#include <string>
#include <string_view>

#include "config/settings.h"

namespace nestgrad {

/// `source` names the text in messages.
Settings parse_toml(std::string_view text, const std::string& source);

/// Applies "KEY=VALUE", where VALUE is TOML or else a bare string.
void assign(Settings& settings, std::string_view assignment);

std::string to_toml(const Value& value);
/// A key's value, as an inline table if there are keys below it.
std::string to_toml(const Settings& settings, const std::string& key);
/// A document that parse_toml reads back to the same settings.
std::string to_toml(const Settings& settings);

}  // namespace nestgrad
