#include "distributed/pair_sum.h"

#include <sys/mman.h>

#include <atomic>

#include "distributed/memory_file.h"
#include "distributed/rank_placement.h"
#include "math/wide.h"

namespace nestgrad {
namespace {

/// A buffer is small enough to stay in a core's cache.
constexpr std::size_t kBufferBytes = 1 << 17;

}  // namespace

PairSum::PairSum(Collective& pair, std::function<void()> barrier)
    : rank_(pair.rank()), barrier_(std::move(barrier)) {
  const std::vector<std::string> hosts = pair.all_gather(host_name());
  if (hosts[0] != hosts[1]) return;
  MemoryFile file;
  const std::string locator = pair.all_gather(rank_ == 0 ? file.create(2 * kBufferBytes) : "")[0];
  if (rank_ == 0 ? !locator.empty() : file.accept(locator)) {
    void* start =
        mmap(nullptr, 2 * kBufferBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    if (start != MAP_FAILED) buffers_ = static_cast<std::byte*>(start);
  }
  usable_ =
      pair.all_gather(buffers_ != nullptr ? "mapped" : "") == std::vector<std::string>(2, "mapped");
}

PairSum::~PairSum() {
  if (buffers_ != nullptr) munmap(buffers_, 2 * kBufferBytes);
}

/// The vector is summed in pieces, and each rank adds up one half of a piece. A rank copies the
/// other rank's half into its buffer, and later finds the totals in the same place. So a cache line
/// moves between the cores twice, and the two cores never use it at the same time.
template <class T>
void PairSum::sum(std::span<T> values) const {
  const auto barrier = [this] {
    std::atomic_thread_fence(std::memory_order_release);
    barrier_();
    std::atomic_thread_fence(std::memory_order_acquire);
  };
  const auto buffer = [this](int rank, Index size) {
    return Vector<T>::Map(reinterpret_cast<T*>(buffers_ + rank * kBufferBytes), size);
  };
  while (!values.empty()) {
    const auto size = static_cast<Index>(std::min(values.size(), 2 * kBufferBytes / sizeof(T)));
    const auto half = [&](int rank) {
      return Vector<T>::Map(values.data() + rank * (size / 2), (size + rank) / 2);
    };
    auto own = half(rank_), others = half(1 - rank_);
    auto sent = buffer(rank_, others.size()), received = buffer(1 - rank_, own.size());
    assign_on_host(std::span(sent.data(), sent.size()), others);
    barrier();
    with_widest_instructions([to = own.data(), from = received.data(), count = own.size()] {
      for (Index i = 0; i < count; ++i) from[i] = to[i] += from[i];
    });
    barrier();
    assign_on_host(std::span(others.data(), others.size()), sent);
    values = values.subspan(size);
  }
}

template void PairSum::sum(std::span<float>) const;
template void PairSum::sum(std::span<double>) const;

}  // namespace nestgrad
