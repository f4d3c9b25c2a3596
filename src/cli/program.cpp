#include "cli/program.h"

#include <fmt/core.h>

#include <cstdio>
#include <optional>

#include "base/files.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "distributed/failure.h"
#include "distributed/mpi/world.h"
#include "distributed/rank_placement.h"
#include "job/check.h"
#include "search/tune.h"
#include "solvers/step/cluster_options.h"

namespace nestgrad {
namespace {

using Command = CommandLine::Command;

std::string run_alone(const CommandLine& line) {
  using enum CommandLine::Command;
  const Request& request = line.request;
  switch (line.command) {
    case kPredict:
      return predict(line);
    case kInspect:
      return inspect(request.subject);
    case kInit:
      return initial_configuration(request);
    case kList:
      return list_all();
    case kReport:
      return write_report(line);
    case kKeys:
      return key_reference();
    case kCompletion:
      return completion_script(line);
    default:
      return line.text;
  }
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0)
    throw_write_error("standard output");
}

/// What the command line says, since no file is read before MPI has started.
double first_timeout(const CommandLine& line) {
  try {
    Options options(line.request.overrides);
    return read_options<ClusterOptions>(options).timeout;
  } catch (const Error&) {
    return Watchdog::kDefaultTimeout;
  }
}

/// To the very end of the process: a late signal must not turn the exit status into a kill.
void take_over_signals() {
  [[maybe_unused]] static const StopSignals* const signals = new StopSignals();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // A closed log is no reason to stop.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A write past `ulimit -f` then just fails.
}

}  // namespace

Status run_command_line(int argc, const char* const* argv, const EmbeddingHooks& hooks,
                        const std::function<Status(Collective&, const Request&)>& run) {
  CommandLine line;
  std::exception_ptr bad_usage;  // It is reported once, when there is a team.
  try {
    line = parse_command_line(argc, argv, hooks);
  } catch (const Error&) {
    bad_usage = std::current_exception();
  }
  const bool embedded = hooks.problem != nullptr;
  std::optional<StopSignals> signals;
  if (line.command == Command::kRun || line.command == Command::kTune ||
      line.command == Command::kCompare) {
    embedded ? static_cast<void>(signals.emplace())
             : take_over_signals();  // MPI can be slow to start.
  }
  World world(first_timeout(line), embedded ? World::Ending::kAtExit : World::Ending::kWithThis);
  Collective& collective = world.collective();
  try {
    fail_together(collective, bad_usage);
    if (line.command == Command::kRun) return run(collective, line.request);
    if (line.command == Command::kTune) return tune_job(collective, line.request, line.candidates);
    if (line.command == Command::kCompare)
      return compare_job(collective, line.request, line.compare);
    if (line.command == Command::kCheck) {
      check_job(collective, line.request, print);
    } else {
      on_aggregator(collective, [&] { print(run_alone(line)); });
    }
    return Status::kFinished;
  } catch (const CollectiveError& error) {
    if (collective.is_aggregator()) print_error(error.what());
    return error.status();
  } catch (...) {
    const Error error = to_error(std::current_exception());
    print_error(collective.size() == 1 ? error.what()
                                       : fmt::format("rank {} on {}: {}", collective.rank(),
                                                     host_name(), error.what()));
    world.abort(error.status());
  }
}

}  // namespace nestgrad
