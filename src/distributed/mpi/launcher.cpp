#include "distributed/mpi/launcher.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>

namespace nestgrad {
namespace {

/// Returns 0 if the process has no parent that can be seen.
pid_t parent_process(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  std::string line;
  while (std::getline(status, line)) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5));
  }
  return 0;
}

/// Knows the programs that start the ranks on a host, which mpirun and mpiexec lead to.
std::optional<MpiFamily> family_of_program(const std::string& name) {
  for (const char* known : {"orterun", "orted", "prterun", "prted", "prte"}) {
    if (name == known) return MpiFamily::kOpenMpi;
  }
  if (name == "hydra_pmi_proxy" || name == "mpiexec.gforker") return MpiFamily::kMpich;
  return std::nullopt;
}

}  // namespace

bool started_by_launcher() {
  // An srun step with several tasks counts as launched even if it sets none of these variables. It
  // then fails, instead of running as many unconnected processes.
  constexpr std::array kVariables{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return std::any_of(kVariables.begin(), kVariables.end(), std::getenv) ||
         (tasks != nullptr && std::string_view(tasks) != "1");
}

long launched_ranks() {
  // SLURM's variable comes last, since an mpirun may run inside a step.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return std::max(1L, std::strtol(count, nullptr, 10));
  }
  return 1;
}

Launcher find_launcher() {
  // A shell or a tool such as `time` may stand between the launcher and this process.
  for (pid_t process = getppid(); process > 0; process = parent_process(process)) {
    std::error_code unreadable;
    const auto program =
        std::filesystem::read_symlink("/proc/" + std::to_string(process) + "/exe", unreadable);
    if (const auto family = family_of_program(program.filename()))
      return {family, program.parent_path().parent_path()};
  }
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return {MpiFamily::kOpenMpi, {}};
  return {};
}

}  // namespace nestgrad
