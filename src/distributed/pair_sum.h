#pragma once

#include <functional>
#include <span>

#include "distributed/collective.h"

namespace nestgrad {

/// Sums a vector over two ranks of one node, through memory that both map. It gives the same bits
/// as AllReduce, and docs/benchmarks/reductions.md has its gain.
class PairSum {
 public:
  /// MPI is as fast for shorter messages.
  static constexpr std::size_t kFewestBytes = 4096;

  /// Collective. `barrier` must return only when both ranks have called it.
  PairSum(Collective& pair, std::function<void()> barrier);
  PairSum(const PairSum&) = delete;
  PairSum& operator=(const PairSum&) = delete;
  ~PairSum();

  /// Returns false, on both ranks, if they cannot share memory.
  bool usable() const { return usable_; }
  /// Collective. Leaves the sum of the two ranks' values on both.
  template <class T>
  void sum(std::span<T> values) const;

 private:
  int rank_;
  std::function<void()> barrier_;
  /// The shared memory, which holds a buffer for each rank.
  std::byte* buffers_ = nullptr;
  bool usable_ = false;
};

}  // namespace nestgrad
