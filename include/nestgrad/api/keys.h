#pragma once

#include <map>
#include <string>
#include <variant>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Settings by their dotted keys, as in {{"solver.kind", "fmbo"}, {"run.steps", 2000}}. A string is
/// parsed as the value of `--set` is, so it may also hold a TOML list or a schedule. The command
/// `nestgrad keys` lists every key.
using Keys = std::map<std::string, std::variant<bool, Index, double, std::string>>;

}  // namespace nestgrad
