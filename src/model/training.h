#pragma once

#include <map>

#include "data/data.h"
#include "model/classifier.h"
#include "nestgrad/core/batch.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// Plain training on the cross-entropy, from the network's initial parameters for `key`. The
/// classifier and the examples must outlive the objective.
Objective cross_entropy_objective(Classifier& classifier, const Examples& examples,
                                  const Population& rows, double weight_decay,
                                  const RandomKey& key);

/// The scale of a stable step of that training, whatever the data and the model: the inverse of the
/// largest eigenvalue of a minibatch's Hessian at the start, averaged over a few minibatches.
class StableStepSize {
 public:
  /// The first two must outlive it.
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

/// `test_accuracy` and `validation_accuracy`, for those sets that there are; else `train_accuracy`.
Metrics accuracies(Classifier& classifier, const Data& data, const FrozenModel& model);

/// To two significant digits, for a default that a person will read.
double rounded(double value);

/// Moves `count` items, drawn at random without replacement, to the front.
void draw_to_front(std::vector<Index>& items, Index count, Random& random);

}  // namespace nestgrad
