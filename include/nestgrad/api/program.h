#pragma once

#include <string>

#include "nestgrad/api/keys.h"
#include "nestgrad/api/result.h"
#include "nestgrad/problem/any_problem.h"

namespace nestgrad {

/// The options of `run_program`.
struct ProgramOptions {
  /// The name of the problem. It appears in the run's files, and names the default output directory
  /// under runs/.
  std::string name = "custom";
  /// The default settings for this problem. A configuration file and the command line override
  /// them.
  Keys defaults = {};
};

/// Runs nestgrad's command line on your problem, so that your program has the commands `run` (the
/// default), `check`, `tune` and the others, with nestgrad's signal handling and exit statuses.
///
/// Call it from `main`, on every rank. It does not throw: after a failure it prints the message,
/// and returns the status in the Result. `main` should return `Result::exit_status()`.
Result run_program(int argc, const char* const* argv, AnyProblem problem,
                   const ProgramOptions& options = {});

}  // namespace nestgrad
