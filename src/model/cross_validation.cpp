#include "model/cross_validation.h"

#include <algorithm>
#include <cmath>

#include "base/flush_denormals.h"
#include "model/cross_fitting.h"
#include "model/training.h"

namespace nestgrad {

std::vector<float> cross_validated_losses(const ModelOptions& model, const Data& data,
                                          const std::vector<std::int32_t>& labels,
                                          const RandomKey& key) {
  // The choice between two models is clear long before the slower one has converged.
  constexpr Index kMostSteps = 400;
  [[maybe_unused]] const FlushDenormals flush;
  const Examples examples{&data.train, labels};
  Classifier classifier(model, data.schema, std::max(2, std::ranges::max(labels) + 1));
  classifier.assign_folds(data.train, labels, key.child("folds"));
  const HeldOutScore score = held_out_loss(classifier, examples);
  const auto [training, trained] =
      make_training(classifier,
                    cross_entropy_objective(classifier, examples, data.train.rows,
                                            cross_fitted_decay(model, data), key),
                    cross_fitted_sgd(model, data), [&] { return HeldOutScore(score); });
  SingleRank alone;
  StepContext s(alone, {}, key);
  for (training->start(s); s.t < kMostSteps && !training->has_converged(); ++s.t) training->step(s);
  s.raise_failures();
  Vector<float> losses(score.rows);
  score.measure(0, trained.data(), losses);
  return {losses.begin(), losses.end()};
}

LossComparison::LossComparison(const std::vector<float>& of_first,
                               const std::vector<float>& of_second) {
  const auto count = static_cast<double>(of_first.size());
  double squares = 0;
  for (std::size_t i = 0; i < of_first.size(); ++i) {
    first += of_first[i] / count;
    second += of_second[i] / count;
    squares += std::pow(of_first[i] - of_second[i], 2) / count;
  }
  error = std::sqrt(std::max(0.0, squares - std::pow(first - second, 2)) / count);
}

}  // namespace nestgrad
