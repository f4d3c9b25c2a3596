#pragma once

#include "data/data.h"
#include "nestgrad/nn/buffer.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

struct DiscrepancyOptions {
  /// Of each sign.
  Index directions = 5;
  double l2 = 0.02;
  /// c
  double smoothing = 1e-4;
};

/// x is a point of the simplex over the n source rows. y holds directions u_k, half with the sign
/// +1 and half with -1, which share one unit ball. With q(row) = sum_k sign_k (u_k . row)^2 / unit:
///
///   g = n x_i (q(source row i) - q(a target row))        f = sqrt(z^2 + c)        h = l2 n |x|^2
///
/// The most that E g can be is the spectral norm of MomentGap, over `unit`. Several directions can
/// share their length among the eigenvectors that tie at the answer, where one would stick to the
/// first. The target's row comes from the slot's noise.
class DiscrepancyProblem final : public CompositionalProblem<float> {
 public:
  /// x has an entry for each of `sources`, which are training rows. The first two must outlive it.
  DiscrepancyProblem(const Data& data, std::span<const Index> sources,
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

  /// Calls `work(pairs)` on blocks of a batch, with their source rows and then their target rows in
  /// `rows_`.
  template <class Work>
  void for_each_block(const Batch& batch, const Work& work);
  /// Returns u_k . row for each direction and each of the block's rows, and sets `gaps_` to
  /// n (q(s) - q(t)) for each pair.
  Matrix project(const ConstView<float>& y, Index pairs);
  float sign(Index direction) const { return direction < options_.directions ? 1 : -1; }

  const Data& data_;
  std::span<const Index> sources_;
  DiscrepancyOptions options_;
  Index width_;
  RandomKey initial_key_;
  /// The schema's scale, over the root of the unit.
  std::vector<float> scale_;
  Buffer rows_;
  Buffer projections_;
  std::array<float, kPairs> gaps_{};
};

}  // namespace nestgrad
