#pragma once

#include <vector>

#include "data/data.h"
#include "nn/model_options.h"

namespace nestgrad {

/// Trains a cross-fitted model on the training rows with these labels, on this rank alone, and
/// returns the out-of-fold cross-entropy of each row that `held_out_loss` scores.
std::vector<float> cross_validated_losses(const ModelOptions& model, const Data& data,
                                          const std::vector<std::int32_t>& labels,
                                          const RandomKey& key);

/// The mean losses of two models on the same rows, and the standard error of their difference.
struct LossComparison {
  LossComparison(const std::vector<float>& of_first, const std::vector<float>& of_second);

  bool first_is_clearly_lower() const { return first + error < second; }

  double first = 0;
  double second = 0;
  double error = 0;
};

}  // namespace nestgrad
