#include "model/cross_entropy.h"

#include <algorithm>

#include "nestgrad/core/vector.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {

void CrossEntropy::to_probabilities(Matrix logits, const Examples& examples, Rows rows) {
  for (Index i = 0; i < logits.columns; ++i) labels_[i] = examples.labels[rows[i]];
  if (logits.rows > 1) {
    for (Index c = 0; c < std::ssize(examples.offsets); ++c) {
      Vector<float>::Map(logits[c], logits.columns).array() += examples.offsets[c];
    }
    return softmax(logits, labels_.data(), per_row.data());
  }
  for (Index i = 0; i < logits.columns; ++i) {
    const float wrong_logit = labels_[i] == 1 ? -logits[0][i] : logits[0][i];
    per_row[i] = std::max(wrong_logit, 0.0F) + std::log1p(std::exp(-std::abs(wrong_logit)));
    logits[0][i] = sigmoid(logits[0][i]);
  }
}

/// Let t be the directional derivative of the logits. That of the loss is then p.t - t[label], and
/// that of the probabilities is p (t - p.t).
void CrossEntropy::to_probability_slopes(ConstMatrix probabilities, Matrix slopes) {
  for (Index i = 0; i < slopes.columns; ++i) {
    float mean = 0;
    for (Index c = 0; c < slopes.rows; ++c) mean += probabilities[c][i] * slopes[c][i];
    const Index own = target(i, slopes.rows);
    per_row[i] = mean - (own < 0 ? 0 : slopes[own][i]);
    for (Index c = 0; c < slopes.rows; ++c) {
      slopes[c][i] = probabilities[c][i] * (slopes[c][i] - mean);
    }
  }
}

void CrossEntropy::to_loss_derivatives(Matrix probabilities) const {
  for (Index i = 0; i < probabilities.columns; ++i) {
    if (const Index own = target(i, probabilities.rows); own >= 0) probabilities[own][i] -= 1;
  }
  scale_columns(probabilities);
}

void CrossEntropy::scale_columns(Matrix matrix) const {
  for (Index c = 0; c < matrix.rows; ++c) {
    std::transform(matrix[c], matrix[c] + matrix.columns, per_row.begin(), matrix[c],
                   std::multiplies());
  }
}

}  // namespace nestgrad
