#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nestgrad/core/random.h"

namespace nestgrad {

/// Of one example's values, which are in this order, channels last.
struct Volume {
  Index height = 1;
  Index width = 1;
  Index channels = 1;

  /// From a data set's shape. A flat row is one pixel with many channels.
  static Volume of(const std::vector<Index>& shape);
  Index pixels() const { return height * width; }
  Index size() const { return pixels() * channels; }
};

/// What a layer computes, and where its parameters lie. It computes nothing itself.
struct LayerPlan {
  enum class Kind { kDense, kPooledConvolution, kConvolution, kBatchNorm, kResidual, kAveragePool };

  Kind kind;
  Volume in;
  Volume out;
  bool relu = false;
  /// The parameters are the weights, from `offset` on, and then the biases.
  Index offset = 0;
  Index weights = 0;
  Index biases = 0;
  /// Of a convolution. A residual layer's shortcut has a stride too.
  Index window = 1;
  Index stride = 1;
  Index padding = 0;
  /// Where a batch norm's means, and then its variances, lie among the network's statistics.
  Index statistics = 0;
  std::vector<LayerPlan> branch = {};
};

/// A network, described layer by layer. Each call adds one.
class Architecture {
 public:
  /// The side of a pooled convolution's filters.
  static constexpr Index kPooledWindow = 5;
  /// Batch norm adds this to each variance.
  static constexpr float kVarianceFloor = 1e-5F;

  explicit Architecture(Volume input) : input_(input), output_(input) {}

  /// The weights are outputs x inputs.
  Architecture& dense(Index units);
  /// A convolution with biases, a ReLU and a 2 x 2 max pool, for few channels. An image that would
  /// vanish gets more padding. All filters are rows x columns x inputs x outputs.
  Architecture& pooled_convolution(Index filters, Index padding);
  /// 3 x 3, with a padding of 1 and no biases.
  Architecture& convolution(Index filters, Index stride = 1);
  /// Its weights are the gains less one, so that weight decay leaves the signal alone.
  Architecture& batch_norm();
  /// Follows a dense layer or a batch norm.
  Architecture& relu();
  /// relu(branch(x) + x), where x is subsampled and padded with zero channels to fit. The branch
  /// has convolutions and batch norms only.
  Architecture& residual(const std::function<void(Architecture&)>& add_branch);
  /// The mean of each channel.
  Architecture& average_pool();

  const std::vector<LayerPlan>& layers() const { return layers_; }
  Volume input() const { return input_; }
  Volume output() const { return output_; }
  Index parameter_count() const { return parameter_count_; }
  Index statistic_count() const { return statistic_count_; }
  /// Of one example: its inputs, and the outputs of every layer.
  Index value_count() const { return value_count_; }

  /// Normal weights that keep the signal's size from layer to layer, and zero for the rest.
  void initialize(std::span<float> parameters, const RandomKey& key) const;

 private:
  Architecture& add(LayerPlan layer);

  Volume input_;
  Volume output_;
  std::vector<LayerPlan> layers_;
  Index parameter_count_ = 0;
  Index statistic_count_ = 0;
  Index value_count_ = input_.size();
};

}  // namespace nestgrad
