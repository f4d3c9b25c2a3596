#include "distributed/rank_placement.h"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "base/text.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

std::vector<int> cores_of(pid_t process) {
  std::vector<int> cores;
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

RankPlacement own_placement() {
  RankPlacement placement{host_name(), {}, cores_of(0), thread_cores()};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> placement.machine))
    placement.machine = placement.host;
  return placement;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "an unknown host";
}

std::vector<int> thread_cores() {
  std::set<int> placed;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    placed.insert(cores.begin(), cores.end());
  }
  return placed.empty() ? cores_of(0) : std::vector<int>(placed.begin(), placed.end());
}

Index count_launchers_cores() {
  const bool launched = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  std::set<std::string> whole_cores;
  for (const int core : launched ? cores_of(getppid()) : thread_cores()) {
    std::string siblings = std::to_string(core);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >>
        siblings;
    whole_cores.insert(siblings);
  }
  return std::ssize(whole_cores);
}

std::vector<RankPlacement> gather_placements(Collective& collective) {
  return all_gather_objects(collective, own_placement());
}

std::string ranges_text(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges);
}

std::string ranks_text(const std::vector<int>& ranks,
                       const std::vector<RankPlacement>& placements) {
  constexpr std::size_t kMostHosts = 4;
  std::map<std::string, std::vector<int>> by_host;
  for (const int rank : ranks) by_host[placements[rank].host].push_back(rank);
  std::vector<std::string> parts;
  for (const auto& [host, own] : by_host) {
    if (parts.size() == kMostHosts) {
      parts.push_back("ranks on " + count_of(std::ssize(by_host) - kMostHosts, "more host"));
      break;
    }
    parts.push_back(
        fmt::format("rank{} {} on {}", own.size() > 1 ? "s" : "", ranges_text(own), host));
  }
  return join(parts, " and ");
}

}  // namespace nestgrad
