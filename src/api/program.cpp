#include "nestgrad/api/program.h"

#include "api/embedding.h"
#include "cli/program.h"

namespace nestgrad {

Result run_program(int argc, const char* const* argv, AnyProblem problem,
                   const ProgramOptions& options) {
  Result result;
  try {
    const UserProblem user_problem(problem, options.name, settings_of(options.defaults));
    const auto run = [&](Collective& collective, const Request& request) {
      Job job(collective, request);
      result = finish_user_problem(collective, job, user_problem);
      return result.status;
    };
    const Status status = run_command_line(
        argc, argv, {&user_problem.description(), argc > 0 ? argv[0] : options.name}, run);
    result.status = status;
  } catch (const Error& error) {
    print_error(error.what());
    result.status = error.status();
  }
  return result;
}

}  // namespace nestgrad
