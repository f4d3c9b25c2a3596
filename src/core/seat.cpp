#include "core/seat.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <map>

#include "core/share.h"
#include "core/text.h"

namespace nestgrad {
namespace {

Seat own_seat() {
  Seat seat{host_name(), {}, own_cores()};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> seat.machine)) seat.machine = seat.host;
  return seat;
}

std::vector<int> cores_of(pid_t process) {
  std::vector<int> cores;
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "an unknown host";
}

std::vector<int> own_cores() { return cores_of(0); }

std::vector<int> launchers_cores() {
  return cores_of(std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr ? getppid() : 0);
}

std::vector<Seat> gather_seats(Team& team) { return all_gather_objects(team, own_seat()); }

std::string ranges_text(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges);
}

std::string ranks_text(const std::vector<int>& ranks, const std::vector<Seat>& seats) {
  constexpr std::size_t kMostHosts = 4;
  std::map<std::string, std::vector<int>> by_host;
  for (const int rank : ranks) by_host[seats[rank].host].push_back(rank);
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
