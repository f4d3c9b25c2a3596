#pragma once

#include <map>

#include "data/data.h"
#include "model/classifier.h"
#include "nestgrad/core/batch.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// Returns the objective of ordinary training on the cross-entropy, which starts from the network's
/// initial parameters for `key`. The classifier and the examples must outlive the objective.
Objective cross_entropy_objective(Classifier& classifier, const Examples& examples,
                                  const Population& rows, double weight_decay,
                                  const RandomKey& key);

/// Measures the "stable step" of cross-entropy training, from which problems derive step sizes that
/// suit any data and model. It is 1 / (sharpness + weight decay). The sharpness is the largest
/// eigenvalue of a minibatch's Hessian at the initial parameters, averaged over up to four
/// minibatches.
class StableStepSize {
 public:
  /// The classifier and the examples must outlive this object.
  StableStepSize(Classifier& classifier, const Examples& examples, Population rows,
                 const RandomKey& key)
      : classifier_(classifier), examples_(examples), rows_(std::move(rows)), key_(key) {}

  double operator()(Index batch, double weight_decay);

 private:
  double sharpness(Index batch) const;
  void multiply(Rows rows, const Vector<float>& point, const Vector<float>& direction,
                Vector<float>& product) const;

  Classifier& classifier_;
  const Examples& examples_;
  Population rows_;
  RandomKey key_;
  std::map<Index, double> sharpness_by_batch_;
};

/// Returns `test_accuracy` and `validation_accuracy`, each if its set has rows. If neither has, it
/// returns `train_accuracy`.
Metrics accuracies(Classifier& classifier, const Data& data, const FrozenModel& model);

/// Rounds to two significant digits, so that a chosen default is easy to read.
double rounded(double value);

/// Moves `count` items, drawn at random without replacement, to the front.
void draw_to_front(std::vector<Index>& items, Index count, Random& random);

}  // namespace nestgrad
