#pragma once

#include <span>

#include "solvers/step/momentum.h"

namespace nestgrad {

/// Updates an x that has an entry for each row of the data, in a time per step that does not grow
/// with the number of rows. While a row is not drawn, each step applies the same linear map to it
/// as to every other such row:
///
///   hf *= 1 - eta          x -= rate hf          mean += share (x - mean)
///
/// So each row stores its values as of its last draw, and a tree stores products of the steps'
/// maps. When a row is needed, one product from each level of the tree brings it up to date.
///
/// The vectors x, x_old, hf and mean are only outputs, and are current only where they have been
/// refreshed. A refresh changes no stored value, so the bits of a run do not depend on when it is
/// evaluated or checkpointed.
template <class T>
class LazyRows {
 public:
  /// The vectors must outlive this object. The first step takes its starting values from them.
  LazyRows(Vector<T>& x, Vector<T>& x_old, Vector<T>& hf);
  /// Also maintains a running mean of x, in this vector.
  void keep_mean_in(Vector<T>& mean) { mean_ = &mean; }
  /// Forgets all steps, so that the next step starts from the vectors again.
  void reset();

  /// The lazy form of MomentumEstimator::track, for a change that is `weight * values[i]` at
  /// `rows[i]` and zero elsewhere. It overwrites `values` with those rows' new hf, and returns it.
  View<T> track(Momentum<T> momentum, std::span<const Index> rows, T weight, View<T> values);
  /// Sets x_old = x. After `track`, x_old is valid only once this or `descend` has been called.
  void remember();
  /// Sets x -= rate hf.
  void descend(double rate);
  /// Sets mean += share (x - mean). Call it at most once after each `descend`.
  void average(double share);

  /// Brings x and x_old up to date at some rows.
  void refresh(std::span<const Index> rows);
  /// Brings all the vectors up to date at all rows.
  void refresh_all();
  void state(StateList& list);

 private:
  struct Row;
  struct Map;

  /// A row's values after all the maps that are in the tree.
  Row committed(Index row) const;
  /// Records a row's values as of the newest map in the tree.
  void store(Index row, const Row& values);
  /// Writes a row's current values to x and x_old, and returns them.
  Row refresh_row(Index row);
  /// Adds a map to the tree: the pending descent and average, followed by hf *= decay.
  void commit(double decay);
  /// Empties the tree, and takes every row's values from the vectors.
  void adopt_vectors();

  Vector<T>& x_;
  Vector<T>& x_old_;
  Vector<T>& hf_;
  Vector<T>* mean_ = nullptr;
  /// The number of maps that the tree can hold. When it is full, every row is brought up to date.
  const Index capacity_;
  /// Four numbers for each row: x, hf, mean - x, and the number of the last map applied to them.
  Vector<T> rows_;
  /// The tree, level by level from the leaves. A node stands for a run of consecutive maps, and
  /// holds the product of all the maps that follow that run within its parent's run.
  Vector<double> tree_;
  /// The number of the next map. It is 0 before the first step, while the vectors hold the state.
  Index next_ = 0;
  /// The last descent and average. They stay out of the tree until the next commit, because x_old
  /// is the value of x before them.
  double rate_ = 0, share_ = 0;
  /// Two flags, which a checkpoint stores as integers: whether there is such a pending descent or
  /// average, and whether `remember` has been called since the last descent.
  Index pending_ = 0, remembered_ = 0;
  /// Whether the vectors are up to date at all rows.
  bool current_ = true;
};

extern template class LazyRows<float>;
extern template class LazyRows<double>;

}  // namespace nestgrad
