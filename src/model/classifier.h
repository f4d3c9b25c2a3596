#pragma once

#include "model/cross_entropy.h"
#include "model/model.h"
#include "nn/model_options.h"

namespace nestgrad {

/// A network whose outputs are logits, with the cross-entropy loss.
class Classifier : public Model {
 public:
  /// The schema must outlive it.
  Classifier(const ModelOptions& options, const Schema& schema, Index outputs,
             const Augmentation& augmentation = {});

  Index feature_count() const { return network_->sizes().features; }
  /// The parameters of the last layer.
  Index head_size() const { return outputs() * (feature_count() + 1); }
  bool has_curvature() const { return second_order_ != nullptr; }

  /// Adds to `sum`, unless that is empty, the gradient of each row's loss at each point, times
  /// `weigh(point, position in rows, loss)`.
  template <class Weigh>
  void add_gradient(const Examples& examples, const InputBatch& sample, Network::Points points,
                    View<float> sum, const Weigh& weigh) {
    const Index most = network_->sizes().points, count = std::ssize(points);
    sample.for_each_block(block_rows(), [&](const InputBatch& block, Index first) {
      const ConstMatrix inputs = loader_.inputs(*examples.data, block);
      for (Index done = 0; done < count; done += most) {
        const Network::Points pass = points.subspan(done, std::min(most, count - done));
        network_->forward(inputs, pass, block.normalization);
        for (Index p = 0; p < std::ssize(pass); ++p) {
          loss_.to_probabilities(network_->outputs(p), examples, block.rows);
          weigh_rows(weigh, done + p, first, block.size());
          if (sum.size() > 0) loss_.to_loss_derivatives(network_->outputs(p));
        }
        if (sum.size() > 0) network_->backward(sum.data());
      }
    });
  }
  void add_gradient(const Examples& examples, const InputBatch& sample, float weight,
                    const float* point, View<float> sum);

  /// The same for Hessian-vector products at pairs of a point and a direction. `weigh` gets the
  /// pair's number and, in place of the loss, its slope along the direction. Needs `has_curvature`.
  template <class Weigh>
  void add_curvature(const Examples& examples, const InputBatch& sample, Network::Points pairs,
                     View<float> sum, const Weigh& weigh) {
    sample.for_each_block(block_rows(), [&](const InputBatch& block, Index first) {
      second_order_->forward_along(loader_.inputs(*examples.data, block), pairs);
      for (Index p = 0; p < std::ssize(pairs); p += 2) {
        const Matrix at = network_->outputs(p), along = network_->outputs(p + 1);
        loss_.to_probabilities(at, examples, block.rows);
        loss_.to_probability_slopes(at, along);
        weigh_rows(weigh, p / 2, first, block.size());
        loss_.to_loss_derivatives(at);
        loss_.scale_columns(along);
      }
      if (sum.size() > 0) second_order_->backward_along(sum.data());
    });
  }
  void add_curvature(const Examples& examples, const InputBatch& sample, float weight,
                     const float* point, const float* direction, View<float> sum);

  /// For labels that may be wrong. The loss is -log(sum over classes c of p_c l_c), where
  /// l = `likelihoods(label)` holds each class's chance of getting that label.
  template <class Likelihoods>
  void add_noisy_gradient(const Examples& examples, const InputBatch& sample, float weight,
                          const float* point, View<float> sum, const Likelihoods& likelihoods) {
    sample.for_each_block(block_rows(), [&](const InputBatch& block, Index /*first*/) {
      forward(*examples.data, block, {&point, 1});
      const Matrix p = network_->outputs(0);
      loss_.to_probabilities(p, examples, block.rows);
      for (Index i = 0; i < p.columns; ++i) {
        const std::span<const float> l = likelihoods(loss_.label(i));
        float total = 0;
        for (Index c = 0; c < p.rows; ++c) total += p[c][i] * l[c];
        for (Index c = 0; c < p.rows; ++c) p[c][i] *= weight * (1 - l[c] / total);
      }
      network_->backward(sum.data());
    });
  }

  /// For any other loss of a single output: `derivative(position in rows, output)`.
  template <class Derivative>
  void add_custom_gradient(const Dataset& data, const InputBatch& sample, const float* point,
                           View<float> sum, const Derivative& derivative) {
    sample.for_each_block(block_rows(), [&](const InputBatch& block, Index first) {
      forward(data, block, {&point, 1});
      float* output = network_->outputs(0)[0];
      for (Index i = 0; i < block.size(); ++i) output[i] = derivative(first + i, output[i]);
      network_->backward(sum.data());
    });
  }

  /// The sum of the rows' losses.
  double loss(const Examples& examples, const InputBatch& sample, const float* point);

 private:
  template <class Weigh>
  void weigh_rows(const Weigh& weigh, Index point, Index first, Index count) {
    for (Index i = 0; i < count; ++i) loss_.per_row[i] = weigh(point, first + i, loss_.per_row[i]);
  }

  SecondOrderNetwork* second_order_ = dynamic_cast<SecondOrderNetwork*>(network_.get());
  CrossEntropy loss_{block_rows()};
};

}  // namespace nestgrad
