#include "nestgrad/nn/buffer.h"
#include "nn/layered.h"
#include "nn/reference/layers.h"

namespace nestgrad {
namespace {

/// Presents `reference_pass` as a Network, against which the fast implementation is checked.
class ReferenceLayers final : public LayeredNetwork {
 public:
  using LayeredNetwork::LayeredNetwork;

  void forward(ConstMatrix inputs, Points points, const Normalization& normalization) override {
    ReferencePass::Values in;
    for (Index i = 0; i < inputs.rows; ++i)
      in.insert(in.end(), inputs[i], inputs[i] + inputs.columns);
    examples_ = inputs.rows;
    parameters_.assign(points[0], points[0] + sizes().parameters);
    pass_ =
        reference_pass(architecture_.layers(), std::move(in), parameters_.data(), normalization);
    for (Index i = 0; i < std::ssize(pass_.outputs); ++i) {
      output(i) = static_cast<float>(pass_.outputs[i]);
    }
  }

  Matrix outputs(Index /*point*/) override { return outputs_.left(examples_); }

  void backward(float* gradient) override {
    ReferencePass::Values deltas(pass_.outputs.size()), own(parameters_.size());
    for (Index i = 0; i < std::ssize(deltas); ++i) deltas[i] = output(i);
    pass_.backward(std::move(deltas), own.data());
    for (std::size_t p = 0; p < own.size(); ++p) gradient[p] += static_cast<float>(own[p]);
  }

 private:
  /// Returns the entry of `outputs` that corresponds to `pass_.outputs[i]`.
  float& output(Index i) { return outputs(0)[i % sizes().outputs][i / sizes().outputs]; }

  Buffer outputs_{sizes().outputs, sizes().block_rows};
  Index examples_ = 0;
  std::vector<double> parameters_;
  ReferencePass pass_;
};

}  // namespace

std::unique_ptr<Network> make_reference_layers(const Architecture& architecture, Index block_rows) {
  return std::make_unique<ReferenceLayers>(architecture, block_rows);
}

}  // namespace nestgrad
