#pragma once

#include <cmath>
#include <vector>

#include "data/dataset.h"
#include "model/input_batch.h"
#include "nestgrad/nn/matrix.h"

namespace nestgrad {

/// Rows with the labels to train on, which need not be the file's.
struct Examples {
  const Dataset* data = nullptr;
  std::vector<std::int32_t> labels;
  /// Empty, or for each class a number that the loss adds to its logit on these rows.
  std::vector<float> offsets = {};

  /// The offset of a class that these rows cannot have.
  static constexpr float kExcluded = -1e30F;
};

/// The loss of a block of logits, which have a padded row for each class and a column for each
/// example. One row means two classes: it is the logit of class 1. Each call works in place.
class CrossEntropy {
 public:
  explicit CrossEntropy(Index block_rows) : per_row(padded(block_rows)), labels_(per_row.size()) {}

  /// Leaves the losses in `per_row`.
  void to_probabilities(Matrix logits, const Examples& examples, Rows rows);
  /// From the logits' slopes along a direction. Leaves the losses' slopes in `per_row`.
  void to_probability_slopes(ConstMatrix probabilities, Matrix slopes);
  /// The derivatives in the logits of the sum of the losses, weighted by `per_row`.
  void to_loss_derivatives(Matrix probabilities) const;
  /// Multiplies by `per_row`.
  void scale_columns(Matrix matrix) const;

  std::int32_t label(Index i) const { return labels_[i]; }

  std::vector<float> per_row;

 private:
  /// The row whose target is 1 for example `i`, or -1 if none is.
  Index target(Index i, Index outputs) const { return outputs == 1 ? labels_[i] - 1 : labels_[i]; }

  std::vector<std::int32_t> labels_;
};

template <class T>
T sigmoid(T logit) {
  return 1 / (1 + std::exp(-logit));
}

}  // namespace nestgrad
