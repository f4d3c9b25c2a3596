#include "cli/program.h"
#include "job/job.h"

int main(int argc, char** argv) {
  const auto run = [](nestgrad::Collective& collective, const nestgrad::Request& request) {
    return nestgrad::Job(collective, request).finish();
  };
  return static_cast<int>(nestgrad::run_command_line(argc, argv, {}, run));
}
