#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "data/dataset.h"
#include "data/schema.h"
#include "nestgrad/core/vector.h"
#include "nn/buffer.h"
#include "nn/network.h"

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

/// A network on scaled rows, with the cross-entropy loss. One output means two classes: it is the
/// logit of class 1.
class Classifier {
 public:
  using Rows = std::span<const Index>;

  /// The schema must outlive it.
  Classifier(const ModelOptions& options, const Schema& schema, Index outputs);

  Index parameter_count() const { return network_->parameter_count(); }
  Index outputs() const { return outputs_; }
  void initialize(View<float> parameters, const RandomKey& key) const;

  /// Adds to `sum`, unless that is empty, the gradient of each row's loss at each point, times
  /// `weigh(point, position in rows, loss)`.
  template <class Weigh>
  void add_gradient(const Examples& examples, Rows rows, Network::Points points, View<float> sum,
                    const Weigh& weigh) {
    for_each_block(rows, [&](Rows block, Index first) {
      network_->forward(gather(*examples.data, block), points);
      for (Index p = 0; p < std::ssize(points); ++p) {
        to_probabilities(examples, block, p);
        for (Index i = 0; i < std::ssize(block); ++i)
          per_row_[i] = weigh(p, first + i, per_row_[i]);
        if (sum.size() > 0) to_loss_derivatives(p);
      }
      if (sum.size() > 0) network_->backward(sum.data());
    });
  }
  void add_gradient(const Examples& examples, Rows rows, float weight, const float* point,
                    View<float> sum);

  /// The same for Hessian-vector products at pairs of a point and a direction. `weigh` gets the
  /// pair's number and, in place of the loss, its slope along the direction.
  template <class Weigh>
  void add_curvature(const Examples& examples, Rows rows, Network::Points pairs, View<float> sum,
                     const Weigh& weigh) {
    for_each_block(rows, [&](Rows block, Index first) {
      network_->forward_along(gather(*examples.data, block), pairs);
      for (Index p = 0; p < std::ssize(pairs); p += 2) {
        to_probabilities(examples, block, p);
        to_probability_slopes(p);
        for (Index i = 0; i < std::ssize(block); ++i) {
          per_row_[i] = weigh(p / 2, first + i, per_row_[i]);
        }
        to_loss_derivatives(p);
        scale_columns(p + 1);
      }
      if (sum.size() > 0) network_->backward_along(sum.data());
    });
  }
  void add_curvature(const Examples& examples, Rows rows, float weight, const float* point,
                     const float* direction, View<float> sum);

  /// For labels that may be wrong. The loss is -log(sum over classes c of p_c l_c), where
  /// l = `likelihoods(label)` holds each class's chance of getting that label.
  template <class Likelihoods>
  void add_noisy_gradient(const Examples& examples, Rows rows, float weight, const float* point,
                          View<float> sum, const Likelihoods& likelihoods) {
    for_each_block(rows, [&](Rows block, Index /*first*/) {
      network_->forward(gather(*examples.data, block), {&point, 1});
      to_probabilities(examples, block, 0);
      const Matrix p = network_->outputs(0);
      for (Index i = 0; i < p.columns; ++i) {
        const std::span<const float> l = likelihoods(labels_[i]);
        float total = 0;
        for (Index c = 0; c < outputs_; ++c) total += p[c][i] * l[c];
        for (Index c = 0; c < outputs_; ++c) p[c][i] *= weight * (1 - l[c] / total);
      }
      network_->backward(sum.data());
    });
  }

  /// For any other loss of a single output: `derivative(position in rows, output)`.
  template <class Derivative>
  void add_custom_gradient(const Dataset& data, Rows rows, const float* point, View<float> sum,
                           const Derivative& derivative) {
    for_each_block(rows, [&](Rows block, Index first) {
      network_->forward(gather(data, block), {&point, 1});
      float* output = network_->outputs(0)[0];
      for (Index i = 0; i < std::ssize(block); ++i) output[i] = derivative(first + i, output[i]);
      network_->backward(sum.data());
    });
  }

  /// The sum of the rows' losses.
  double loss(const Examples& examples, Rows rows, const float* point);
  /// `outputs()` values for each row.
  std::vector<float> logits(const Dataset& data, Rows rows, const float* point);
  std::vector<float> logits(const Dataset& data, const float* point);

 private:
  template <class Work>
  static void for_each_block(Rows rows, const Work& work) {
    for (Index first = 0; first < std::ssize(rows); first += Network::kBlockRows) {
      work(rows.subspan(first, std::min(Network::kBlockRows, std::ssize(rows) - first)), first);
    }
  }

  ConstMatrix gather(const Dataset& data, Rows block);
  /// These four change a point's outputs in place. The first leaves losses in `per_row_`, and the
  /// second their slopes; the others scale each column by `per_row_`.
  void to_probabilities(const Examples& examples, Rows block, Index point);
  void to_probability_slopes(Index point);
  void to_loss_derivatives(Index point);
  void scale_columns(Index point);
  /// The output whose target is 1 for the block's row `i`, or -1 if none is.
  Index target_output(Index i) const { return outputs_ == 1 ? labels_[i] - 1 : labels_[i]; }

  const Schema& schema_;
  Index outputs_;
  std::unique_ptr<Network> network_;
  Buffer inputs_;
  const Dataset* gathered_from_ = nullptr;
  std::vector<Index> gathered_rows_;
  std::array<std::int32_t, Network::kBlockRows> labels_{};
  std::array<float, Network::kBlockRows> per_row_{};
};

template <class T>
T sigmoid(T logit) {
  return 1 / (1 + std::exp(-logit));
}

}  // namespace nestgrad
