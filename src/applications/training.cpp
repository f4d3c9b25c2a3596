#include "applications/training.h"

#include <fmt/core.h>

#include <algorithm>

#include "applications/scores.h"
#include "core/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

Objective cross_entropy_objective(Classifier& classifier, const Examples& examples, Population rows,
                                  double weight_decay, const RandomKey& key) {
  return {.size = classifier.parameter_count(),
          .rows = std::move(rows),
          .weight_decay = weight_decay,
          .initialize = [&classifier, key](View<float> x) { classifier.initialize(x, key); },
          .gradient =
              [&classifier, &examples](const Batch& batch, float weight, ConstView<float> x,
                                       View<float> sum) {
                classifier.add_gradient(examples, batch.rows, weight, x.data(), sum);
              }};
}

double StableStep::operator()(Index batch, double weight_decay) {
  if (!sharpness_by_batch_.contains(batch)) sharpness_by_batch_.emplace(batch, sharpness(batch));
  return 1 / (sharpness_by_batch_.at(batch) + weight_decay);
}

double StableStep::sharpness(Index batch) const {
  constexpr Index kMinibatches = 4, kIterations = 8, kLargestBatch = 512;
  Vector<float> start(classifier_.parameter_count()), direction(start.size()),
      product(start.size());
  classifier_.initialize(start, key_);
  std::vector<Index> drawn(std::min(batch, kLargestBatch));
  Random random(key_.child("direction"));
  double total = 0;
  for (Index minibatch = 0; minibatch < kMinibatches; ++minibatch) {
    rows_.draw(key_.child("sharpness").at_step(minibatch), 0, drawn);
    for (float& entry : product) entry = static_cast<float>(random.uniform() - 0.5);
    for (Index iteration = 0; iteration < kIterations; ++iteration) {  // Power iteration.
      direction = product.normalized();
      classifier_.add_curvature(examples_, drawn, 1.0F / std::ssize(drawn), start.data(),
                                direction.data(), product.setZero());
    }
    total += product.norm();
  }
  if (!std::isfinite(total)) {
    throw InputError(
        "the features are too large to train on as they are; leave data.scaling unset");
  }
  return std::max(total / kMinibatches, 1e-3);
}

Metrics accuracies(Classifier& classifier, const Data& data, const ConstView<float>& model) {
  Metrics metrics;
  const auto add = [&](const char* name, const Dataset& set) {
    if (set.empty()) return;
    metrics.push_back({name, accuracy(classifier.logits(set, model.data()), set.labels.codes)});
  };
  add("test_accuracy", data.test);
  add("validation_accuracy", data.validation);
  return metrics;
}

double rounded(double value) { return parse_number(fmt::format("{:.1e}", value)).value_or(value); }

void draw_to_front(std::vector<Index>& items, Index count, Random& random) {
  for (Index i = 0; i < count; ++i)
    std::swap(items[i], items[i + random.below(std::ssize(items) - i)]);
}

}  // namespace nestgrad
