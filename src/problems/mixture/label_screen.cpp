#include "problems/mixture/label_screen.h"

#include <cmath>
#include <limits>

#include "problems/mixture/label_association.h"

namespace nestgrad {
namespace {

constexpr Index kScreenedBatch = 32;

/// Returns the mean product between different replicates of the change, which estimates its squared
/// length. `impurity` is the chance that two rows differ in their label, to which the change is
/// proportional.
LabelAssociation association_of(const Eigen::MatrixXf& replicates, double impurity) {
  Eigen::MatrixXd products = (replicates.transpose() * replicates).cast<double>();
  products.diagonal().setZero();
  const auto pairs = static_cast<double>(products.size() - products.rows());
  const double mean = products.sum() / pairs;
  const double variance = products.squaredNorm() / pairs - mean * mean;
  if (!(variance > 0)) return {0, std::numeric_limits<double>::infinity()};
  return {mean / (impurity * impurity), std::sqrt(2 * variance / pairs) / (impurity * impurity)};
}

}  // namespace

LabelScreen::LabelScreen(MixtureSetup& setup)
    : setup_(setup),
      sketches_(std::make_shared<GradientSketches>(GradientSketches::Setup{
          .parameters = setup.classifier.parameter_count(),
          .initialize = [this](View<float> x) { statistics_ = setup_.start_model(x); },
          .gradient = [this](Index /*set*/, const InputBatch& rows, float weight, const float* x,
                             View<float> sum) { add_change(rows, weight, x, sum); },
          .sets = setup.strata,
          .batch = kScreenedBatch,
          .key = setup.run.key("screen")})) {}

Phase LabelScreen::phase() const {
  const Index passes = setup_.module.is_large() ? 1 : 2;
  return {Phase::Role::kFollowUp, "label_screen", passes * GradientSketches::kReplicates,
          sketches_};
}

/// The gradients of two labels differ by that of the difference between their logits.
void LabelScreen::add_change(const InputBatch& batch, float weight, const float* x,
                             View<float> sum) {
  Classifier& model = setup_.classifier;
  const auto label = [&](Index i) { return setup_.sources.labels[batch.rows[i % batch.size()]]; };
  batch.with({.fixed = statistics_.data()})
      .for_each_block(model.block_rows(), [&](const InputBatch& block, Index first) {
        model.forward(setup_.data.train, block, {&x, 1});
        const Matrix logits = model.network().outputs(0);
        for (Index c = 0; c < logits.rows; ++c) std::fill_n(logits[c], block.size(), 0.0F);
        for (Index i = 0; i < block.size(); ++i) {
          logits[label(first + i)][i] += weight;
          logits[label(first + i + 1)][i] -= weight;
        }
        model.network().backward(sum.data());
      });
}

void LabelScreen::apply(SourceWeights& found) const {
  constexpr Index kReplicates = GradientSketches::kReplicates;
  const Index count = setup_.source_count();
  Eigen::MatrixXf sketches = sketches_->sketches();
  divide_by_deviations(sketches);
  std::vector<LabelAssociation> associations;
  for (Index j = 0; j < count; ++j) {
    Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(setup_.classifier.outputs());
    for (const Index row : setup_.strata[j]) ++shares[setup_.sources.labels[row]];
    associations.push_back(association_of(sketches(Eigen::all, Eigen::seqN(j, kReplicates, count)),
                                          1 - (shares / shares.sum()).square().sum()));
  }
  const double typical = typical_association(associations);
  Vector<double> is_kept = Vector<double>::Ones(count);
  for (Index j = 0; j < count; ++j) {
    if (!is_uninformative(associations[j], typical)) continue;
    found.uninformative.push_back(j);
    is_kept[j] = 0;
  }
  if (found.uninformative.empty()) return;

  // The small share keeps the weights defined where the dropped sources had all of them.
  Weights& weights = found.weights;
  const Vector<double> kept = (weights.values.array() + 1e-9) * is_kept.array();
  weights.values = kept / kept.sum();
  if (weights.low.size() == 0) return;
  weights.low = weights.low.cwiseMin(weights.values);
  weights.high =
      (weights.high.cwiseProduct(is_kept) / kept.sum()).cwiseMin(1).cwiseMax(weights.values);
}

}  // namespace nestgrad
