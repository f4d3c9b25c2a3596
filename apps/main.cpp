#include <malloc.h>

#include <cstdio>
#include <optional>

#include "command_line.h"
#include "commands.h"
#include "core/failure.h"
#include "core/files.h"
#include "job/job.h"
#include "mpi/world.h"
#include "run/signals.h"

namespace nestgrad {
namespace {

/// oneDNN takes and frees a buffer for each product. This keeps it from going back to the kernel.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

std::string run_alone(const CommandLine& line) {
  using enum CommandLine::Command;
  const Request& request = line.request;
  switch (line.command) {
    case kPredict:
      return predict(line);
    case kInspect:
      return inspect(request.subject);
    case kInit:
      return initial_configuration(request.subject);
    case kList:
      return list_all();
    default:
      return line.text;
  }
}

Status run_command(Team& team, int argc, const char* const* argv) {
  CommandLine line;
  on_every_rank(team, [&] { line = parse_command_line(argc, argv); });
  if (line.command == CommandLine::Command::kRun) return run_job(team, line.request);
  on_aggregator(team, [&] {
    if (std::fputs(run_alone(line).c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
      throw_write_error("standard output");
    }
  });
  return Status::kFinished;
}

Status report(const Error& error) {
  static_cast<void>(std::fprintf(stderr, "nestgrad: error: %s\n", error.what()));
  return error.status();
}

Status run_program(int argc, const char* const* argv) {
  keep_freed_memory();
  std::optional<StopSignals> signals;  // Before MPI starts, which can take a while.
  if (argc > 1 && std::string_view(argv[1]) == "run") {
    signals.emplace();
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // A closed log is no reason to stop.
  }
  World world;
  try {
    return run_command(world.team(), argc, argv);
  } catch (const TeamError& error) {
    return world.team().is_aggregator() ? report(error) : error.status();
  } catch (...) {
    world.abort(report(to_error(std::current_exception())));
  }
}

}  // namespace
}  // namespace nestgrad

int main(int argc, char** argv) { return static_cast<int>(nestgrad::run_program(argc, argv)); }
