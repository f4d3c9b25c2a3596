#include "base/memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/files.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the lowest of `limit` and the memory limits of this process's control group and of the
/// groups above it. Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH, and version 2 names no
/// controllers.
double within_control_groups(double limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (!controllers.empty() && controllers != "memory") continue;
    Path folder = Path("/sys/fs/cgroup") / controllers;
    for (const Path& part : Path(group)) {
      folder /= part.relative_path();
      std::ifstream file(folder / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

}  // namespace

double memory_limit() {
  static const double of_machine =
      within_control_groups(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
  double limit = of_machine;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit own{};
    if (getrlimit(resource, &own) == 0) limit = std::min(limit, static_cast<double>(own.rlim_cur));
  }
  return limit;
}

std::string size_text(double bytes) {
  if (bytes < 999.5e6) return fmt::format("{:.3g} MB", bytes / 1e6);
  return bytes < 999.5e9 ? fmt::format("{:.3g} GB", bytes / 1e9)
                         : fmt::format("{:.1f} TB", bytes / 1e12);
}

void require_memory(double bytes, const std::string& what) {
  if (bytes <= memory_limit()) return;
  throw InputError(fmt::format("{} needs {} of memory, and the limit here is {}", what,
                               size_text(bytes), size_text(memory_limit())));
}

}  // namespace nestgrad
