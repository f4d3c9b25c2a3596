#pragma once

#include <string>

#include "job/request.h"

namespace nestgrad {

struct CommandLine {
  enum class Command { kPrint, kRun, kPredict, kInspect, kInit, kList };

  Command command = Command::kPrint;
  /// For kPrint: the help or the version.
  std::string text;
  /// Its subject is the first argument of any command.
  Request request = {};
  /// The rows to predict, and any labelled rows to adapt to first.
  std::string data = {};
  std::string adapt = {};
  bool features = false;
};

/// Throws an InputError at bad usage.
CommandLine parse_command_line(int argc, const char* const* argv);

}  // namespace nestgrad
