#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "nestgrad/core/index.h"
#include "nestgrad/core/random.h"

namespace nestgrad {

/// The part of a minibatch that one oracle call works on.
///
/// A minibatch is a sequence of numbered positions, called slots, and each slot holds one sampled
/// row. The slots are divided among the ranks, and a Batch is a contiguous range of them.
struct Batch {
  /// The indices of the sampled rows. `rows[i]` is in slot `first_slot + i`. A row may repeat.
  std::span<const Index> rows;
  Index first_slot = 0;
  /// The size of the whole minibatch, over all ranks.
  Index slots = 0;
  /// The key from which the minibatch's random numbers are derived.
  RandomKey key;

  Index size() const { return std::ssize(rows); }
  /// Returns the batch of the `count` rows that start at `rows[first]`.
  Batch slice(Index first, Index count) const {
    return {rows.subspan(first, count), first_slot + first, slots, key};
  }
  /// Returns a generator of noise for `rows[i]`. Its numbers depend only on the minibatch and the
  /// slot, so they are the same at every point at which a step evaluates this batch, and for any
  /// number of ranks.
  Random noise(Index i) const { return Random(key.child("noise"), first_slot + i); }
};

/// The distribution from which the rows of a minibatch are drawn, with replacement. An integer
/// converts to a Population, so a layout can simply give a number of rows.
class Population {
 public:
  /// The uniform distribution on 0, ..., rows - 1. If `rows` is 0, every slot holds row 0. Use that
  /// for a function that is deterministic, or that generates its samples from Batch::noise. Throws
  /// an InputError if `rows` is negative.
  Population(Index rows = 0);  // NOLINT(google-explicit-constructor)

  /// Returns a stratified distribution. Each stratum is a list of rows, and all strata are equally
  /// likely, whatever their sizes. Consecutive slots cycle through the strata from a random start,
  /// so a minibatch is as balanced as its size allows. Throws an InputError if a stratum is empty.
  static Population balanced(std::vector<std::vector<Index>> strata);

  /// Returns this distribution for data that is sharded over the ranks: rows 0, ..., count - 1 are
  /// split evenly into one contiguous range for each rank, and the last rank also holds any further
  /// rows. Each sample is then given to the rank that holds its row, unless the problem groups
  /// samples into chunks or blocks. The minibatch as a whole is the same as without sharding.
  Population sharded(Index count) const;
  /// Returns the `count` that was passed to `sharded`, or 0 if the population is not sharded.
  Index sharded_rows() const { return sharded_rows_; }

  /// Returns this distribution with a function that is told each minibatch one step before it is
  /// used, so that its rows can be loaded meanwhile. It gets only this rank's slots.
  using Listener = std::function<void(const Batch&)>;
  Population announced_to(Listener listener) const;
  const Listener* listener() const { return listener_.get(); }

  bool empty() const { return rows_ == 0; }
  Index size() const { return rows_; }
  /// Returns the number of strata, or 0 if the population was not made by `balanced`.
  Index strata() const { return strata_ ? std::ssize(*strata_) : 0; }

  /// Fills `rows` with the rows of the slots that start at `first_slot`. The row of a slot depends
  /// only on the key and the slot's number. If `run` is positive, the slots do not cycle through
  /// the strata one by one; instead, stratum k fills the `run` slots that start at slot k * run.
  void draw(const RandomKey& key, Index first_slot, std::span<Index> rows, Index run = 0) const;

 private:
  Index rows_;
  Index sharded_rows_ = 0;
  std::shared_ptr<const std::vector<std::vector<Index>>> strata_;
  std::shared_ptr<const Listener> listener_;
};

}  // namespace nestgrad
