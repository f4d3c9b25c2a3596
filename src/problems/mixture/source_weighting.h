#pragma once

#include "problems/mixture/mixture_setup.h"
#include "problems/weights.h"

namespace nestgrad {

/// What the main phase of `mixture` has found.
struct SourceWeights {
  Weights weights;
  /// The sources whose labels have nothing to do with their features.
  std::vector<Index> uninformative = {};
  /// The sources whose labels mislead a model about the target.
  std::vector<Index> misleading = {};
  /// If the target's labels are shifted, the chance with which training keeps a row of each class.
  Vector<double> class_factors = {};
  /// The method's own measures of progress.
  Metrics metrics = {};
  /// Sentences for the answer itself on how far the weights can be trusted, each after a space.
  std::string warnings = {};
  /// Whether some source was found to teach the target's labels.
  bool is_usable = true;
  std::vector<std::string> notes = {};
};

/// One way to find the weights of the sources, which is the main phase of `mixture`. The calls come
/// in the order of those of Experiment.
class SourceWeighting {
 public:
  SourceWeighting() = default;
  SourceWeighting(const SourceWeighting&) = delete;
  SourceWeighting& operator=(const SourceWeighting&) = delete;
  virtual ~SourceWeighting() = default;

  /// The length of the main phase, at the run's solver.batch.
  virtual Index usual_steps() const = 0;
  virtual void choose_defaults(Settings& settings) = 0;
  virtual std::shared_ptr<Method> make_method() = 0;
  /// Returns the method's present answer. It is called on rank 0.
  virtual SourceWeights weigh() = 0;

  virtual Metrics losses(LossSample /*sample*/) { return {}; }
  virtual std::optional<DerivativeReport> check_derivatives() { return std::nullopt; }
  /// Returns the array y of result.h5.
  virtual Vector<float> adversary() const { return {}; }
};

/// The setup must outlive the weighting.
std::unique_ptr<SourceWeighting> make_discriminator_weighting(MixtureSetup& setup);
std::unique_ptr<SourceWeighting> make_adversary_weighting(MixtureSetup& setup);
std::unique_ptr<SourceWeighting> make_gradient_weighting(MixtureSetup& setup);

/// Returns the share of the usual batch that the user's solver.batch is, but at most 1. A method
/// takes correspondingly more and shorter steps, so that it learns from as many rows.
inline double share_of_usual_batch(const MixtureConfig& config, Index usual) {
  return config.batch > 0
             ? std::min(1.0, static_cast<double>(config.batch) / static_cast<double>(usual))
             : 1;
}

}  // namespace nestgrad
