#include "applications/classifier.h"

#include <algorithm>

#include "applications/gather.h"

namespace nestgrad {

Classifier::Classifier(const ModelOptions& options, const Schema& schema, Index outputs)
    : schema_(schema),
      outputs_(outputs),
      network_(make_network(options, schema.shape, outputs)),
      inputs_(Network::kBlockRows, std::ssize(schema.scale)) {
  gathered_rows_.reserve(Network::kBlockRows);
}

void Classifier::initialize(View<float> parameters, const RandomKey& key) const {
  network_->initialize({parameters.data(), static_cast<std::size_t>(parameter_count())}, key);
}

ConstMatrix Classifier::gather(const Dataset& data, Rows block) {
  const Matrix inputs = inputs_.corner(std::ssize(block), std::ssize(schema_.scale));
  if (&data == gathered_from_ && std::ranges::equal(block, gathered_rows_)) return inputs;
  gathered_from_ = &data;
  gathered_rows_.assign(block.begin(), block.end());
  gather_from(data, block.data(), {schema_.shift.data(), schema_.scale.data()}, inputs);
  return inputs;
}

void Classifier::to_probabilities(const Examples& examples, Rows block, Index point) {
  const Matrix logits = network_->outputs(point);
  for (Index i = 0; i < logits.columns; ++i) labels_[i] = examples.labels[block[i]];
  if (outputs_ > 1) {
    for (Index c = 0; c < std::ssize(examples.offsets); ++c) {
      Vector<float>::Map(logits[c], logits.columns).array() += examples.offsets[c];
    }
    return softmax(logits, labels_.data(), per_row_.data());
  }
  for (Index i = 0; i < logits.columns; ++i) {
    const float against = labels_[i] == 1 ? -logits[0][i] : logits[0][i];
    per_row_[i] = std::max(against, 0.0F) + std::log1p(std::exp(-std::abs(against)));
    logits[0][i] = sigmoid(logits[0][i]);
  }
}

/// With t the logits' slopes, the loss's is p.t - t[label], and the probabilities' are p (t - p.t).
void Classifier::to_probability_slopes(Index point) {
  const Matrix probabilities = network_->outputs(point), slopes = network_->outputs(point + 1);
  for (Index i = 0; i < slopes.columns; ++i) {
    float mean = 0;
    for (Index c = 0; c < outputs_; ++c) mean += probabilities[c][i] * slopes[c][i];
    per_row_[i] = mean - (target_output(i) < 0 ? 0 : slopes[target_output(i)][i]);
    for (Index c = 0; c < outputs_; ++c) slopes[c][i] = probabilities[c][i] * (slopes[c][i] - mean);
  }
}

void Classifier::to_loss_derivatives(Index point) {
  const Matrix probabilities = network_->outputs(point);
  for (Index i = 0; i < probabilities.columns; ++i) {
    if (target_output(i) >= 0) probabilities[target_output(i)][i] -= 1;
  }
  scale_columns(point);
}

void Classifier::scale_columns(Index point) {
  const Matrix matrix = network_->outputs(point);
  for (Index c = 0; c < outputs_; ++c) {
    std::transform(matrix[c], matrix[c] + matrix.columns, per_row_.begin(), matrix[c],
                   std::multiplies());
  }
}

void Classifier::add_gradient(const Examples& examples, Rows rows, float weight, const float* point,
                              View<float> sum) {
  add_gradient(examples, rows, {&point, 1}, sum, [=](Index, Index, float) { return weight; });
}

void Classifier::add_curvature(const Examples& examples, Rows rows, float weight,
                               const float* point, const float* direction, View<float> sum) {
  add_curvature(examples, rows, std::array{point, direction}, sum,
                [=](Index, Index, float) { return weight; });
}

double Classifier::loss(const Examples& examples, Rows rows, const float* point) {
  double total = 0;
  add_gradient(examples, rows, {&point, 1}, empty_view<float>(), [&](Index, Index, float loss) {
    total += loss;
    return 0.0F;
  });
  return total;
}

std::vector<float> Classifier::logits(const Dataset& data, Rows rows, const float* point) {
  std::vector<float> values(rows.size() * outputs_);
  for_each_block(rows, [&](Rows block, Index first) {
    network_->forward(gather(data, block), {&point, 1});
    const Matrix out = network_->outputs(0);
    for (Index i = 0; i < out.columns; ++i) {
      for (Index c = 0; c < outputs_; ++c) values[(first + i) * outputs_ + c] = out[c][i];
    }
  });
  return values;
}

std::vector<float> Classifier::logits(const Dataset& data, const float* point) {
  return logits(data, row_numbers(data.rows), point);
}

}  // namespace nestgrad
