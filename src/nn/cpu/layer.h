#pragma once

#include <array>
#include <memory>

#include "nn/architecture.h"
#include "nn/buffer.h"
#include "nn/network.h"

namespace nestgrad {

/// How a block's values lie in a matrix.
enum class Layout {
  /// A row for each example, with no gap between the rows.
  kRows,
  /// A column for each example, in padded rows, so that vectors run across the examples.
  kColumns,
};

/// Room for up to `size` values of each example of a block, in either layout.
class Values {
 public:
  Values(Index size, Index block_rows)
      // An odd number of cache lines, so that a column spreads over all of the cache's sets.
      : stride_((padded(block_rows) / kMaxLanes | 1) * kMaxLanes), buffer_(size, stride_) {}

  float* data() const { return buffer_.data(); }
  Matrix view(Layout layout, Index size, Index examples) const {
    return layout == Layout::kRows ? Matrix{data(), examples, size}
                                   : Matrix{data(), size, examples, stride_};
  }

 private:
  Index stride_;
  Buffer buffer_;
};

/// Room that the layers take in turn, each for the length of a call. It grows as they ask.
class Scratch {
 public:
  /// What an earlier call gave for the same part may no longer be valid.
  float* take(int part, Index floats) {
    if (floats > parts_.at(part).left(0).stride) parts_[part] = Buffer(1, floats);
    return parts_[part].data();
  }

 private:
  std::array<Buffer, 4> parts_{{{1, 1}, {1, 1}, {1, 1}, {1, 1}}};
};

/// One block's way through the layers.
struct Pass {
  Index examples = 0;
  const float* parameters = nullptr;
  Normalization normalization = {};
  float* gradient = nullptr;
  /// The layers share these for their derivatives, which keeps them in the cache. The last is for
  /// a residual shortcut's.
  std::array<const Values*, 3> spares = {};
  Scratch* scratch = nullptr;

  /// Room for the derivatives in a layer's inputs, apart from those in its outputs.
  Matrix spare(ConstMatrix deltas, Layout layout, Index size) const {
    return spares[deltas.data == spares[0]->data() ? 1 : 0]->view(layout, size, examples);
  }
};

/// A function of a flat view of the parameters. It owns its outputs, and nothing that is learnt.
class Layer {
 public:
  /// `first` says that nothing needs the derivatives in its inputs.
  struct Setup {
    const LayerPlan& plan;
    Index block_rows;
    bool first;
  };

  virtual ~Layer() = default;

  /// `inputs` must stay valid until `backward`.
  virtual Matrix forward(const Pass& pass, ConstMatrix inputs) = 0;
  /// Adds to the gradient. Takes the derivatives in the outputs, which it may overwrite, and
  /// returns those in the inputs.
  virtual Matrix backward(const Pass& pass, Matrix deltas) = 0;
};

/// Layers in turn, with a transposition wherever the layout changes. Its inputs are rows.
std::unique_ptr<Layer> make_sequence(const std::vector<LayerPlan>& plans, Index block_rows,
                                     bool first, Layout outputs);

// In columns.
std::unique_ptr<Layer> make_dense_layer(const Layer::Setup& setup);
std::unique_ptr<Layer> make_pooled_convolution(const Layer::Setup& setup);
// In rows.
std::unique_ptr<Layer> make_convolution(const Layer::Setup& setup);
bool suits_winograd(const LayerPlan& plan);
std::unique_ptr<Layer> make_winograd_convolution(const Layer::Setup& setup);
std::unique_ptr<Layer> make_batch_norm(const Layer::Setup& setup);
std::unique_ptr<Layer> make_residual(const Layer::Setup& setup);
std::unique_ptr<Layer> make_average_pool(const Layer::Setup& setup);

}  // namespace nestgrad
