#pragma once

#include "data/data.h"
#include "nestgrad/nn/buffer.h"
#include "nestgrad/problem/compositional.h"
#include "problems/discrepancy/coordinates.h"

namespace nestgrad {

struct DiscrepancyOptions {
  /// The number of directions of each sign.
  Index directions = 5;
  double l2 = 0.02;
  /// The constant c in f.
  double smoothing = 1e-4;
};

/// The rows that one problem matches.
struct MatchedRows {
  /// The training rows that have an entry in x, in ascending order.
  std::vector<Index> sources;
  /// The validation rows that make up the target.
  std::vector<Index> targets;
  /// The weights p of `sources`, at which x starts. If it is empty, x starts equal, and p is 0.
  Vector<float> start = {};
};

/// The oracles of discrepancy minimization. x holds the weights of the n source rows, on the
/// simplex. y holds directions u_k, which together lie in one unit ball. Half of them have the sign
/// +1, and half have -1. With q(row) = sum_k sign_k (u_k . row)^2 / unit:
///
///   g = n x_i (q(source row i) - q(a target row))        f = sqrt(z^2 + c)        h = l2 n |x -
///   p|^2
///
/// The maximum of E g over y is the spectral norm of the matrix in MomentGap, divided by `unit`.
/// Several directions can divide their length among eigenvectors that tie at the optimum, whereas a
/// single direction would stick to one of them. Each sample draws its target row with Batch::noise.
class DiscrepancyProblem final : public CompositionalProblem<float> {
 public:
  /// The data, the coordinates and the rows must outlive the problem.
  DiscrepancyProblem(const Data& data, const Coordinates& coordinates, const MatchedRows& matched,
                     const DiscrepancyOptions& options, double unit, const RandomKey& initial_key);

  void initialize(View<float> x, View<float> y) override;
  void inner(const Batch& batch, const Point<float>& at, View<float> sum) override {
    inner_fused(batch, {&at, 1}, sum);
  }
  void inner_fused(const Batch& batch, std::span<const Point<float>> points,
                   View<float> sum) override;
  void outer(const Batch& batch, ConstView<float> z, const Point<float>& at, View<float> sum_z,
             Gradient<float> sum) override;
  void pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                Gradient<float> sum) override;
  void add_h_gradient(ConstView<float> x, View<float> sum) override;

  std::optional<double> outer_value(const Batch& batch, ConstView<float> z, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> h_value(ConstView<float> x) override;

 private:
  static constexpr Index kPairs = 64;

  /// Splits a batch into blocks of at most kPairs samples. For each block, it loads the source rows
  /// and then the target rows into `rows_`, and calls `work(the samples' indices in x)`.
  template <class Work>
  void for_each_block(const Batch& batch, const Work& work);
  /// Returns u_k . row for each direction and each row in `rows_`. It also sets `gaps_` to n
  /// (q(source row) - q(target row)) for each pair.
  Matrix project(const ConstView<float>& y, Index pairs);
  float sign(Index direction) const { return direction < options_.directions ? 1 : -1; }

  const Data& data_;
  const Coordinates& coordinates_;
  const MatchedRows& matched_;
  /// If the samples are rows of the training set, this has each row's index in x. If it is empty,
  /// the samples are those indices.
  std::vector<Index> places_;
  DiscrepancyOptions options_;
  Index width_;
  RandomKey initial_key_;
  /// The coordinates' scale, divided by the square root of `unit`.
  std::vector<float> scale_;
  float intercept_ = 0;
  Buffer rows_;
  Buffer projections_;
  std::array<float, kPairs> gaps_{};
};

}  // namespace nestgrad
