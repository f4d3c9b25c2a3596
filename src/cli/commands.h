#pragma once

#include <string>

#include "cli/command_line.h"

// The commands that run on rank 0 alone. Each returns the text to print, or throws an Error.

namespace nestgrad {

std::string predict(const CommandLine& line);
std::string inspect(const std::string& path);
/// Implements `init`: returns a configuration file with every key and its help.
std::string initial_configuration(const Request& request);
/// Implements `list`: returns the problems, solvers and models.
std::string list_all();
std::string write_report(const CommandLine& line);
/// Implements `keys`: returns the reference of every key, in Markdown.
std::string key_reference();
/// Returns the names of the keys in that reference, sorted.
std::vector<std::string> all_keys();
std::string completion_script(const CommandLine& line);

}  // namespace nestgrad
