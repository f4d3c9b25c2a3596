#pragma once

#include <filesystem>
#include <optional>

// What a process can learn, without MPI, of the mpirun or srun that started it.

namespace nestgrad {

bool started_by_launcher();

/// Returns the number of ranks that the launcher has started, or 1 if it does not say.
long launched_ranks();

enum class MpiFamily { kOpenMpi, kMpich };

struct Launcher {
  /// This is empty for srun, which starts the programs of either family.
  std::optional<MpiFamily> family;
  /// The installation that the launcher belongs to, such as /usr. It is empty if unknown.
  std::filesystem::path prefix;
};

Launcher find_launcher();

}  // namespace nestgrad
