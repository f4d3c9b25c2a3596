#pragma once

#include <memory>
#include <vector>

#include "nestgrad/nn/network.h"

namespace nestgrad {

/// Fully connected layers with a ReLU between each two. The parameters are, layer by layer, the
/// weights as a row-major outputs x inputs matrix, then the biases.
class DenseNetwork : public SecondOrderNetwork {
 public:
  /// `widths` runs from the inputs to the outputs.
  explicit DenseNetwork(const std::vector<Index>& widths);

  /// Normal weights of variance 1 / inputs and zero biases; all zero if there is one layer.
  void initialize(std::span<float> parameters, const RandomKey& key) const override;

 protected:
  struct Layer {
    Index inputs;
    Index outputs;
    Index offset;

    template <class T>
    MatrixView<T> weights(T* parameters) const {
      return {parameters + offset, outputs, inputs};
    }
    template <class T>
    T* biases(T* parameters) const {
      return parameters + offset + outputs * inputs;
    }
    Index end() const { return offset + outputs * (inputs + 1); }
  };

  const std::vector<Layer>& layers() const { return layers_; }
  Index last_layer() const { return std::ssize(layers_) - 1; }

 private:
  std::vector<Layer> layers_;
};

std::unique_ptr<Network> make_tuned_dense(const std::vector<Index>& widths);
/// One layer, whose inputs are PackedRows.
std::unique_ptr<Network> make_sparse_linear(Index inputs, Index outputs);
/// Plain Eigen in double precision, to check the other.
std::unique_ptr<Network> make_reference_dense(const std::vector<Index>& widths);

}  // namespace nestgrad
