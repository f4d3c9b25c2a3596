#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The ranks that share a run. Rank 0 is the aggregator. Every rank must make the same collective
/// calls in the same order.
class Team {
 public:
  virtual ~Team() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_aggregator() const { return rank() == 0; }

  /// Leaves the sum over the ranks on every rank.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// Copies the aggregator's bytes to every rank.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Fills `whole`, on the aggregator alone, with the ranks' parts in their order.
  virtual void gather(std::span<const std::byte> part, std::span<std::byte> whole) = 0;
  /// Every rank's message, in the order of the ranks.
  virtual std::vector<std::string> all_gather(const std::string& message) = 0;
};

/// One process, with no MPI.
class SoloTeam final : public Team {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float> /*values*/) override {}
  void sum(std::span<double> /*values*/) override {}
  void broadcast(std::span<std::byte> /*bytes*/) override {}
  void gather(std::span<const std::byte> part, std::span<std::byte> whole) override {
    std::copy(part.begin(), part.end(), whole.begin());
  }
  std::vector<std::string> all_gather(const std::string& message) override { return {message}; }
};

/// The half-open range of items that falls to one of several workers.
struct Share {
  Index first = 0;
  Index end = 0;

  Index size() const { return end - first; }
};

/// Splits `count` items as evenly as whole chunks allow.
inline Share share_of(Index count, int worker, int workers, Index chunk = 1) {
  const Index chunks = (count + chunk - 1) / chunk;
  const auto boundary = [&](int k) { return std::min(count, chunks * k / workers * chunk); };
  return {boundary(worker), boundary(worker + 1)};
}

}  // namespace nestgrad
