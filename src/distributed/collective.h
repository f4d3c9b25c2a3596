#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "distributed/watchdog.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// The ranks that share a run. Rank 0 is the aggregator. Every rank must make the same collective
/// calls in the same order.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_aggregator() const { return rank() == 0; }

  /// Leave the sum, or the largest, over the ranks on every rank.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  virtual void max(std::span<double> values) = 0;
  /// Copies the aggregator's bytes to every rank.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Fills `whole`, on the aggregator alone, with the ranks' parts in their order.
  virtual void gather(std::span<const std::byte> part, std::span<std::byte> whole) = 0;
  /// Every rank's message, in the order of the ranks.
  virtual std::vector<std::string> all_gather(const std::string& message) = 0;
  /// The ranks that give the same `group` as this one, in their order. It must not outlive this.
  virtual std::unique_ptr<Collective> split(int group) = 0;

  /// Whether the calls may come from any thread, one at a time.
  virtual bool allows_threads() const = 0;
  /// It watches every collective call.
  virtual Watchdog& watchdog() = 0;
};

/// One process, with no MPI.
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

/// The half-open range of items that falls to one of several workers.
struct IndexRange {
  Index first = 0;
  Index end = 0;

  Index size() const { return end - first; }
};

/// The items that fall to some of several workers, when `count` are split as evenly as whole chunks
/// allow.
inline IndexRange range_of(Index count, IndexRange some, Index workers, Index chunk = 1) {
  const Index chunks = (count + chunk - 1) / chunk;
  const auto boundary = [&](Index k) { return std::min(count, chunks * k / workers * chunk); };
  return {boundary(some.first), boundary(some.end)};
}

}  // namespace nestgrad
