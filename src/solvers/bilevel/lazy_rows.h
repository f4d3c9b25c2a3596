#pragma once

#include <span>

#include "checkpoint/state_list.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Takes the steps of an x that has an entry for each row, in a time that does not grow with the
/// rows. Between two draws of a row, all that happens to it is linear, and the same for every row:
///
///   hf *= keep          x -= rate hf          mean += share (x - mean)
///
/// So a row keeps its values as of its last draw, and a tree holds the products of the maps since.
/// The vectors only show the results, where they have been refreshed. A refresh changes nothing
/// else, so no bit of a run depends on when it was looked at.
template <class T>
class LazyRows {
 public:
  /// The vectors must outlive it. It starts from what they hold at the first step.
  LazyRows(Vector<T>& x, Vector<T>& x_old, Vector<T>& hf);
  void keep_mean_in(Vector<T>& mean) { mean_ = &mean; }
  /// Starts from the vectors again.
  void reset();

  /// hf = keep hf, plus `weight` times a value for each of these rows. Returns their new hf.
  View<T> track(T keep, std::span<const Index> rows, T weight, View<T> values);
  /// x_old = x. After `track`, x_old is right only once this or `move` has been called.
  void remember() { remembered_ = 1, current_ = false; }
  /// x -= rate hf.
  void move(double rate);
  /// mean += share (x - mean), once after a move.
  void average(double share);

  /// Brings x and x_old up to date for some rows.
  void refresh(std::span<const Index> rows);
  void refresh_all();
  void state(StateList& list);

 private:
  struct Row;
  struct Map;

  Row committed(Index row) const;
  void store(Index row, const Row& values);
  Row show(Index row);
  void commit(double keep);
  void adopt_vectors();

  Vector<T>&x_, &x_old_, &hf_;
  Vector<T>* mean_ = nullptr;
  /// The maps that the tree has room for. When it is full, every row is brought up to date.
  const Index capacity_;
  /// For each row: x, hf, mean - x, and the number of the last map that they have had.
  Vector<T> rows_;
  /// Level by level, a node for each block of maps: the product of the later maps in its parent.
  Vector<double> tree_;
  /// The number of the next map; 0 while the vectors hold the state.
  Index next_ = 0;
  /// The last move and average are not in the tree yet, since x_old is what x was before them.
  double rate_ = 0, share_ = 0;
  Index pending_ = 0, remembered_ = 0;
  /// Whether the vectors are up to date for all rows.
  bool current_ = true;
};

extern template class LazyRows<float>;
extern template class LazyRows<double>;

}  // namespace nestgrad
