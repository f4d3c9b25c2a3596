#pragma once

#include <span>

#include "nestgrad/core/random.h"
#include "nestgrad/nn/matrix.h"

namespace nestgrad {

/// Says where the batch norm layers of a pass get their means and variances. By default they take
/// them from each `Sizes::norm_rows` consecutive examples. A network without batch statistics
/// ignores this.
struct Normalization {
  /// If above 0, the statistics come from this many leading examples alone.
  Index anchors = 0;
  /// If set, it holds the `Sizes::statistics` values to use, so that no example affects another.
  const float* fixed = nullptr;
  /// If set, the pass adds the statistics that it computes to these `Sizes::statistics` values.
  float* sums = nullptr;
};

/// A neural network as a function of a flat array of parameters. The solver owns the parameters,
/// and nestgrad computes the loss, so a network holds only its working memory.
///
/// A pass takes a block of examples through the network at one or more points, where a point is one
/// array of parameters. The caller calls `forward`, overwrites the `outputs` with the derivatives
/// of the loss, and then calls `backward` if it wants the gradient.
///
/// The results must depend on nothing but the arguments of the pass. That is what lets a run resume
/// exactly, and run on any number of ranks.
class Network {
 public:
  static constexpr Index kBlockRows = 128;
  static constexpr Index kMaxPoints = 4;
  using Points = std::span<const float* const>;

  struct Sizes {
    Index parameters = 0;
    Index outputs = 0;
    /// The number of inputs of the last layer, if that is a dense layer whose parameters come last:
    /// an outputs x features matrix, row by row, and then the biases. Otherwise 0.
    Index features = 0;
    /// The number of means and variances that the batch norm layers use.
    Index statistics = 0;
    /// The most examples in one pass.
    Index block_rows = kBlockRows;
    /// The most points in one pass, up to kMaxPoints. Several pay if they can share work.
    Index points = 1;
    /// Whether a block that is only scored must be filled up to `block_rows`, because an example's
    /// outputs would be rounded differently in a shorter block.
    bool whole_blocks = false;
    /// The number of consecutive examples that share their batch statistics.
    Index norm_rows = block_rows;
    /// Whether those examples belong together even without batch statistics, as they do if their
    /// dropout comes from one stream of random numbers.
    bool couples_rows = false;
  };

  /// Throws an Error if the sizes are out of range.
  explicit Network(const Sizes& sizes);
  virtual ~Network() = default;

  const Sizes& sizes() const { return sizes_; }

  /// Sets every parameter to its starting value, as a pure function of `key`.
  virtual void initialize(std::span<float> parameters, const RandomKey& key) const = 0;

  /// Computes the outputs at each point. `inputs` has a row of scaled features for each example;
  /// an image's row has its channels last. The inputs and the points stay valid until `backward`.
  virtual void forward(ConstMatrix inputs, Points points, const Normalization& normalization) = 0;

  /// Returns the outputs of the last pass at one of its points, with a row for each output and a
  /// column for each example. The matrix must be a view of a Buffer, whose rows are padded.
  virtual Matrix outputs(Index point) = 0;

  /// Adds the gradient of the loss, summed over the examples and the points, to `gradient`. The
  /// outputs now hold the derivatives of the loss.
  virtual void backward(float* gradient) = 0;

 private:
  Sizes sizes_;
};

/// A network that also computes exact Hessian-vector products, by differentiating a pass in forward
/// mode. It must take kMaxPoints points in a pass.
class SecondOrderNetwork : public Network {
 public:
  using Network::Network;

  /// Like `forward`, where each point is followed by a direction v. The outputs at the position of
  /// a direction are the derivatives of its point's outputs along v.
  virtual void forward_along(ConstMatrix inputs, Points pairs) = 0;

  /// Adds Hv, summed over the pairs, to `product`. The outputs of a point now hold the derivatives
  /// of the loss, and the outputs of its direction hold the derivatives of those along v.
  virtual void backward_along(float* product) = 0;
};

}  // namespace nestgrad
