#include "cli/program.h"
#include "job/job.h"

int main(int argc, char** argv) {
  const auto run = [](nestgrad::Team& team, const nestgrad::Request& request) {
    return nestgrad::Job(team, request).finish();
  };
  return static_cast<int>(nestgrad::run_command_line(argc, argv, {}, run));
}
