#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "distributed/failure.h"

// Large arrays of which the ranks of a node keep one copy.

namespace nestgrad {

/// Full of zeros.
void* allocate_pages(std::size_t bytes);
void free_pages(void* start, std::size_t bytes);

/// Gives a large array pages of its own, so that shared ones can take their place.
template <class T>
struct PageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  PageAllocator() = default;
  template <class U>
  explicit PageAllocator(const PageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
  void deallocate(T* start, std::size_t count) { free_pages(start, count * sizeof(T)); }
  /// New elements are left as allocated, so they take no memory yet.
  void construct(T* /*element*/) {}
  bool operator==(const PageAllocator&) const = default;
};

template <class T>
using Pages = std::vector<T, PageAllocator<T>>;

/// `bytes` must start a `Pages`.
bool share_page_bytes(Collective& collective, std::span<std::byte> bytes);

/// Collective: gives every rank the aggregator's values, which must not change from then on.
/// Returns false if the system kept some rank from mapping its node's copy, so that it has its own.
template <class T>
bool share_per_node(Collective& collective, Pages<T>& values) {
  std::size_t count = values.size();
  collective.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  on_every_rank(collective, [&] { values.resize(count); });
  return share_page_bytes(collective, std::as_writable_bytes(std::span(values)));
}

}  // namespace nestgrad
