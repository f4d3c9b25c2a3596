#include "distributed/pair_sum.h"

#include <sys/mman.h>

#include <atomic>

#include "distributed/memory_file.h"
#include "distributed/rank_placement.h"
#include "math/wide.h"

namespace nestgrad {
namespace {

/// Small enough to stay in a core's cache.
constexpr std::size_t kTrayBytes = 1 << 17;

}  // namespace

PairSum::PairSum(Collective& pair, std::function<void()> meet)
    : rank_(pair.rank()), meet_(std::move(meet)) {
  const std::vector<std::string> hosts = pair.all_gather(host_name());
  if (hosts[0] != hosts[1]) return;
  MemoryFile file;
  const std::string offer = pair.all_gather(rank_ == 0 ? file.create(2 * kTrayBytes) : "")[0];
  if (rank_ == 0 ? !offer.empty() : file.accept(offer)) {
    void* start =
        mmap(nullptr, 2 * kTrayBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    if (start != MAP_FAILED) trays_ = static_cast<std::byte*>(start);
  }
  usable_ =
      pair.all_gather(trays_ != nullptr ? "mapped" : "") == std::vector<std::string>(2, "mapped");
}

PairSum::~PairSum() {
  if (trays_ != nullptr) munmap(trays_, 2 * kTrayBytes);
}

/// Each rank lays out the half of a piece that the other adds up, and gets the totals back in the
/// same place. So a cache line crosses between the cores twice, and is never in both.
template <class T>
void PairSum::sum(std::span<T> values) const {
  const auto meet = [this] {
    std::atomic_thread_fence(std::memory_order_release);
    meet_();
    std::atomic_thread_fence(std::memory_order_acquire);
  };
  const auto tray = [this](int rank, Index size) {
    return Vector<T>::Map(reinterpret_cast<T*>(trays_ + rank * kTrayBytes), size);
  };
  while (!values.empty()) {
    const auto size = static_cast<Index>(std::min(values.size(), 2 * kTrayBytes / sizeof(T)));
    const auto half = [&](int rank) {
      return Vector<T>::Map(values.data() + rank * (size / 2), (size + rank) / 2);
    };
    auto own = half(rank_), others = half(1 - rank_);
    auto sent = tray(rank_, others.size()), received = tray(1 - rank_, own.size());
    wide(sent) = others;
    meet();
    with_widest_instructions([to = own.data(), from = received.data(), count = own.size()] {
      for (Index i = 0; i < count; ++i) from[i] = to[i] += from[i];
    });
    meet();
    wide(others) = sent;
    values = values.subspan(size);
  }
}

template void PairSum::sum(std::span<float>) const;
template void PairSum::sum(std::span<double>) const;

}  // namespace nestgrad
