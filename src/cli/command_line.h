#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/request.h"
#include "search/compare.h"

namespace nestgrad {

struct CommandLine {
  enum class Command {
    kPrint,
    kRun,
    kCheck,
    kTune,
    kCompare,
    kPredict,
    kReport,
    kInspect,
    kInit,
    kList,
    kKeys,
    kCompletion
  };

  Command command = Command::kPrint;
  /// For kPrint: the help or the version.
  std::string text;
  /// Its subject is the first argument of any command.
  Request request = {};
  /// The rows to predict, and any labelled rows to adapt to first.
  std::string data = {};
  std::string adapt = {};
  bool features = false;
  /// For kTune: those besides the defaults.
  Index candidates = 16;
  CompareOptions compare = {};
  /// The directories to report on.
  std::vector<std::string> runs = {};
  /// For completion.
  std::map<std::string, std::vector<std::string>> flags_by_command = {};
};

/// Throws an InputError at bad usage. A user's program has the commands that suit its problem, of
/// which `run` is the default.
CommandLine parse_command_line(int argc, const char* const* argv, const EmbeddingHooks& hooks);

}  // namespace nestgrad
