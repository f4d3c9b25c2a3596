#pragma once

#include <functional>
#include <span>

#include "distributed/collective.h"

namespace nestgrad {

/// Sums over two ranks of one node, through memory that both map. It is several times faster than
/// messages, and gives their bits. More ranks would add in an order that depends on where they run.
class PairSum {
 public:
  /// Below this, messages are as fast.
  static constexpr std::size_t kFewestBytes = 4096;

  /// Collective. `meet` must return only when both ranks have called it.
  PairSum(Collective& pair, std::function<void()> meet);
  PairSum(const PairSum&) = delete;
  PairSum& operator=(const PairSum&) = delete;
  ~PairSum();

  /// False on both ranks if they share no memory.
  bool usable() const { return usable_; }
  /// Collective.
  template <class T>
  void sum(std::span<T> values) const;

 private:
  int rank_;
  std::function<void()> meet_;
  /// One for each rank.
  std::byte* trays_ = nullptr;
  bool usable_ = false;
};

}  // namespace nestgrad
