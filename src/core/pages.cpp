#include "core/pages.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <new>
#include <random>

#include "core/seat.h"

namespace nestgrad {
namespace {

/// A smaller array comes from the heap, and each rank has a copy.
constexpr std::size_t kFewestBytes = 1 << 20;

/// Memory with no name in any file system: /dev/shm does not limit it, and a kill cannot leak it.
/// Another process reaches it through this one's /proc.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    if (file_ >= 0) close(file_);
  }

  /// Returns what `map` needs, or nothing if the system refuses.
  std::string create(std::size_t size) {
    const std::string name = fmt::format("nestgrad-{:08x}", std::random_device()());
    file_ = memfd_create(name.c_str(), MFD_CLOEXEC);
    if (file_ < 0 || ftruncate(file_, static_cast<off_t>(size)) != 0) return {};
    return fmt::format("/proc/{}/fd/{} {}", getpid(), file_, name);
  }

  /// Puts another process's file in the place of `bytes`, if that can be done.
  bool map(const std::string& offer, std::span<std::byte> bytes) {
    if (offer.empty()) return false;
    const std::string path = offer.substr(0, offer.find(' ')), name = offer.substr(path.size() + 1);
    std::error_code error;  // In another container the same number is another process.
    if (std::filesystem::read_symlink(path, error).string().find(name) == std::string::npos) {
      return false;
    }
    file_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file_ >= 0) replace(bytes, 0);
    return file_ >= 0;
  }

  /// Moves a piece into the file, and frees its own pages.
  void absorb(std::span<std::byte> piece, std::size_t offset) const {
    const ssize_t written = pwrite(file_, piece.data(), piece.size(), static_cast<off_t>(offset));
    if (written != std::ssize(piece)) throw std::bad_alloc();
    replace(piece, offset);
  }

 private:
  void replace(std::span<std::byte> bytes, std::size_t offset) const {
    if (mmap(bytes.data(), bytes.size(), PROT_READ, MAP_SHARED | MAP_FIXED, file_,
             static_cast<off_t>(offset)) == MAP_FAILED) {
      throw std::bad_alloc();
    }
  }

  int file_ = -1;
};

}  // namespace

void* allocate_pages(std::size_t bytes) {
  if (bytes < kFewestBytes) return std::memset(::operator new(bytes), 0, bytes);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, bytes, MADV_HUGEPAGE);  // Or each random row costs a walk of the page tables.
  return start;
}

void free_pages(void* start, std::size_t bytes) {
  if (bytes < kFewestBytes) return ::operator delete(start);
  munmap(start, bytes);
}

bool share_page_bytes(Team& team, std::span<std::byte> bytes) {
  if (bytes.size() < kFewestBytes || team.size() == 1) {
    team.broadcast(bytes);
    return true;
  }
  const std::vector<std::string> hosts = team.all_gather(host_name());
  const std::string& host = hosts[team.rank()];
  const auto leader = std::ranges::find(hosts, host) - hosts.begin();
  const bool leads = leader == team.rank();

  MemoryFile file;
  const std::vector<std::string> offers = team.all_gather(
      leads && std::ranges::count(hosts, host) > 1 ? file.create(bytes.size()) : "");
  bool follows = false;
  on_every_rank(team, [&] { follows = !leads && file.map(offers[leader], bytes); });

  // Piece by piece, so that no node ever holds two copies, and no wait is long.
  constexpr std::size_t kPiece = 1 << 24;
  const std::unique_ptr<Team> receivers = team.split(follows ? 1 : 0);
  for (std::size_t first = 0; first < bytes.size(); first += kPiece) {
    const auto piece = bytes.subspan(first, std::min(kPiece, bytes.size() - first));
    if (!follows) receivers->broadcast(piece);
    on_every_rank(team, [&] {
      if (!offers[team.rank()].empty()) file.absorb(piece, first);
    });
  }
  double own_copies = leads || follows ? 0 : 1;
  team.sum(std::span(&own_copies, 1));
  return own_copies == 0;
}

}  // namespace nestgrad
