#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "distributed/failure.h"

// Large read-only arrays, such as a data set, of which the ranks on one node share a single copy.

namespace nestgrad {

/// Allocates zero-filled memory. A large allocation gets a memory mapping of its own.
void* allocate_pages(std::size_t bytes);
void free_pages(void* start, std::size_t bytes);

/// An allocator that gives a large array its own pages, so that shared pages can later be mapped at
/// the same addresses.
template <class T>
struct PageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  PageAllocator() = default;
  template <class U>
  explicit PageAllocator(const PageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
  void deallocate(T* start, std::size_t count) { free_pages(start, count * sizeof(T)); }
  /// Does not write to new elements, so their pages use no physical memory until they are touched.
  void construct(T* /*element*/) {}
  bool operator==(const PageAllocator&) const = default;
};

/// A vector that `share_per_node` can share.
template <class T>
using Pages = std::vector<T, PageAllocator<T>>;

/// The untyped part of `share_per_node`. `bytes` must start at the first element of a `Pages`.
bool share_page_bytes(Collective& collective, std::span<std::byte> bytes);

/// Collective. Gives every rank the values of rank 0, with one copy in memory for each node. The
/// values must not be modified afterwards. Returns false if the system prevented some rank from
/// mapping its node's copy; that rank then has a private copy.
template <class T>
bool share_per_node(Collective& collective, Pages<T>& values) {
  std::size_t count = values.size();
  collective.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  on_every_rank(collective, [&] { values.resize(count); });
  return share_page_bytes(collective, std::as_writable_bytes(std::span(values)));
}

}  // namespace nestgrad
