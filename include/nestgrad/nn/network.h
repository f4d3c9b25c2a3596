#pragma once

#include <span>

#include "base/instructions.h"
#include "nestgrad/core/random.h"
#include "nn/matrix.h"

namespace nestgrad {

/// Where a pass's batch norms get their means and variances. By default, from all the examples of
/// a chunk.
struct Normalization {
  /// If above 0, from this many leading examples alone.
  Index anchors = 0;
  /// If set, from here, so that no example affects another.
  const float* fixed = nullptr;
  /// If set, those that the pass finds are added to this.
  float* sums = nullptr;
};

/// A network as a function of flat parameters, which it does not own. One pass takes a block of
/// examples through it at one or more points, which share what work they can.
class Network {
 public:
  static constexpr Index kBlockRows = 128;
  static constexpr Index kMaxPoints = 4;
  using Points = std::span<const float* const>;

  struct Sizes {
    Index parameters = 0;
    Index outputs = 0;
    /// The last layer's inputs.
    Index features = 0;
    /// Batch norm's means and variances.
    Index statistics = 0;
    /// The most examples, and the most points, in a pass.
    Index block_rows = kBlockRows;
    Index points = kMaxPoints;
    /// Whether to fill up a block that is only scored, since a short one would round otherwise.
    bool whole_blocks = false;
    /// Batch norm takes a block's examples so many at a time.
    Index norm_rows = block_rows;
  };

  explicit Network(const Sizes& sizes) : sizes_(sizes) { choose_instructions(); }
  virtual ~Network() = default;

  const Sizes& sizes() const { return sizes_; }
  virtual void initialize(std::span<float> parameters, const RandomKey& key) const = 0;

  /// `inputs` has a row for each example. It and the points must stay valid until `backward`.
  virtual void forward(ConstMatrix inputs, Points points, const Normalization& normalization) = 0;
  /// A padded row for each output, and a column for each example.
  virtual Matrix outputs(Index point) = 0;
  /// Adds, over the points, the gradient of the loss whose derivatives have replaced the outputs.
  virtual void backward(float* gradient) = 0;

 private:
  Sizes sizes_;
};

/// A network that has exact Hessian-vector products, by the same pass in forward mode.
class SecondOrderNetwork : public Network {
 public:
  using Network::Network;

  /// Each point is followed by a direction, whose outputs are the derivatives along it.
  virtual void forward_along(ConstMatrix inputs, Points pairs) = 0;
  /// Adds the derivative of the gradient along the directions: Hv.
  virtual void backward_along(float* product) = 0;
};

}  // namespace nestgrad
