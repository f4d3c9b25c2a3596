#pragma once

#include "problems/mixture/gradient_sketches.h"
#include "problems/mixture/source_weighting.h"

namespace nestgrad {

/// Finds the sources whose labels teach nothing, for the methods that cannot tell that themselves.
/// At the starting model, it measures how much the gradient on a source changes when the labels of
/// a batch are moved on by one row. That change has the mean 0 if the labels are shuffled already.
class LabelScreen {
 public:
  explicit LabelScreen(MixtureSetup& setup);

  Phase phase() const;
  /// Takes the weight from the uninformative sources, once the phase has ended.
  void apply(SourceWeights& found) const;

 private:
  void add_change(const InputBatch& batch, float weight, const float* x, View<float> sum);

  MixtureSetup& setup_;
  std::vector<float> statistics_;
  const std::shared_ptr<GradientSketches> sketches_;
};

}  // namespace nestgrad
