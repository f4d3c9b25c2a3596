#include "nestgrad/api/cli.h"

#include "cli/program.h"
#include "job/job.h"

namespace nestgrad {

int run_cli(int argc, const char* const* argv) {
  const auto run = [](Collective& collective, const Request& request) {
    return Job(collective, request).finish();
  };
  return static_cast<int>(
      run_command_line(argc, argv, {.command = argc > 0 ? argv[0] : "nestgrad"}, run));
}

}  // namespace nestgrad
