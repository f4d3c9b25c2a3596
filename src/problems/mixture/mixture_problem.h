#pragma once

#include "model/classifier.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

struct MixtureOptions {
  enum class Objective { kMixed, kPerSource };

  Objective objective = Objective::kMixed;
  /// The constant C in h.
  double spread = 1;
  /// The radius of the ball in which y lies.
  double radius = 1;
  /// The constant c in the smooth absolute value.
  double smoothing = 1e-5;
};

/// The oracles of source weighting. x holds the weights of the sources, on the simplex. y is an
/// adversary: a model within a ball, which tries to make its loss L on the mixture differ from its
/// loss on the target. With m_j for the number of rows of source j, and |t|_c = sqrt(t^2 + c):
///
///   g_j = L_target(y) - L_j(y)          h = C sum x_j^2 / m_j
///   f = |sum x_j z_j|_c  (mixed)   or   sum x_j |z_j|_c  (per-source)
///
/// A sample is a row of a source, together with a target row that is drawn with Batch::noise. Batch
/// norm uses fixed statistics from the initial model, because normalizing each batch separately
/// would hide how the sources differ from the target.
class MixtureProblem final : public CompositionalProblem<float> {
 public:
  /// The sources are the groups of `sources`. The classifier and both sets of examples must outlive
  /// the problem.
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
  /// Passes each sample's source row and target row through the models. Each loss enters g_source
  /// with the factor `share`, and `weigh(point, source, share, loss)` returns the weight of its
  /// gradient in `sum`.
  template <class Weigh>
  void compare(const Batch& batch, Network::Points models, View<float> sum, const Weigh& weigh);

  Classifier& classifier_;
  const Examples& sources_;
  const Examples& target_;
  MixtureOptions options_;
  RandomKey initial_key_;
  /// C / m_j for each source.
  Vector<float> penalties_;
  /// The fixed statistics of batch norm.
  std::vector<float> statistics_;
};

}  // namespace nestgrad
