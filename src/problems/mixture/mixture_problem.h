#pragma once

#include "model/classifier.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

struct MixtureOptions {
  enum class Objective { kMixed, kPerSource };

  Objective objective = Objective::kMixed;
  /// C
  double spread = 1;
  double radius = 1;
  /// c
  double smoothing = 1e-5;
};

/// x is a point of the simplex over the sources, and y a model in a ball, which seeks a loss that
/// tells the mixture from the target. With m_j the rows of source j, and |t|_c = sqrt(t^2 + c):
///
///   g_j = L_target(y) - L_j(y)          h = C sum x_j^2 / m_j
///   f = |sum x_j z_j|_c  (mixed)   or   sum x_j |z_j|_c  (per-source)
///
/// A sample is a source's row, with a target row drawn from its slot's noise. Batch norm keeps the
/// statistics of the starting model, since a batch's own would hide how the two differ.
class MixtureProblem final : public CompositionalProblem<float> {
 public:
  /// The first three must outlive it. The sources are the groups of their rows.
  MixtureProblem(Classifier& classifier, const Examples& sources, const Examples& target,
                 const MixtureOptions& options, const RandomKey& initial_key);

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
  /// Passes each sample's two rows through the models. `weigh(point, source, share, loss)` gives
  /// the weight of a loss's gradient, where that loss enters g_source times `share`.
  template <class Weigh>
  void compare(const Batch& batch, Network::Points models, View<float> sum, const Weigh& weigh);

  Classifier& classifier_;
  const Examples& sources_;
  const Examples& target_;
  MixtureOptions options_;
  RandomKey initial_key_;
  /// C / m_j
  Vector<float> penalties_;
  std::vector<float> statistics_;
};

}  // namespace nestgrad
