#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "distributed/watchdog.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// The collective operations among the ranks of a run. MpiCollective implements them with MPI, and
/// SingleRank for one process, so that no other code needs MPI.
///
/// Every rank must make the same calls in the same order. Rank 0 is called the aggregator.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_aggregator() const { return rank() == 0; }

  /// These are all-reduces in place: each entry is replaced, on every rank, by its sum or its
  /// maximum over the ranks.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  virtual void max(std::span<double> values) = 0;
  /// Copies rank 0's bytes to every rank.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Concatenates the ranks' parts, in rank order, into `whole` on rank 0. The other ranks do not
  /// use `whole`.
  virtual void gather(std::span<const std::byte> part, std::span<std::byte> whole) = 0;
  /// Returns every rank's message, in rank order.
  virtual std::vector<std::string> all_gather(const std::string& message) = 0;
  /// Returns a Collective of the ranks that pass the same `group` as this rank, in their current
  /// order. The result must not outlive this object.
  virtual std::unique_ptr<Collective> split(int group) = 0;

  /// Returns true if any thread may make these calls, provided that only one does so at a time.
  virtual bool allows_threads() const = 0;
  /// Returns the watchdog that times every collective call.
  virtual Watchdog& watchdog() = 0;
};

/// The Collective of a single process, which does not use MPI.
class SingleRank final : public Collective {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float> /*values*/) override {}
  void sum(std::span<double> /*values*/) override {}
  void max(std::span<double> /*values*/) override {}
  void broadcast(std::span<std::byte> /*bytes*/) override {}
  void gather(std::span<const std::byte> part, std::span<std::byte> whole) override {
    std::copy(part.begin(), part.end(), whole.begin());
  }
  std::vector<std::string> all_gather(const std::string& message) override { return {message}; }
  std::unique_ptr<Collective> split(int /*group*/) override {
    return std::make_unique<SingleRank>();
  }
  bool allows_threads() const override { return true; }
  Watchdog& watchdog() override { return watchdog_; }

 private:
  Watchdog watchdog_;
};

/// The half-open range [first, end).
struct IndexRange {
  Index first = 0;
  Index end = 0;

  Index size() const { return end - first; }
};

/// Splits `count` items among `workers` as evenly as whole chunks allow, and returns the items that
/// belong to the workers in the range `some`.
inline IndexRange range_of(Index count, IndexRange some, Index workers, Index chunk = 1) {
  const Index chunks = (count + chunk - 1) / chunk;
  const auto boundary = [&](Index k) { return std::min(count, chunks * k / workers * chunk); };
  return {boundary(some.first), boundary(some.end)};
}

}  // namespace nestgrad
