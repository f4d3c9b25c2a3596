#include <algorithm>
#include <vector>

#include "math/wide.h"
#include "nestgrad/nn/buffer.h"
#include "nn/dense.h"
#include "nn/packed_row.h"

namespace nestgrad {
namespace {

class LinearByColumns final : public Network {
 public:
  LinearByColumns(Index inputs, Index outputs)
      : Network({.parameters = (inputs + 1) * outputs, .outputs = outputs}),
        biases_(inputs * outputs),
        outputs_(outputs, kBlockRows),
        own_(outputs) {}

  void initialize(std::span<float> parameters, const RandomKey& /*key*/) const override {
    std::ranges::fill(parameters, 0.0F);
  }

  void forward(ConstMatrix inputs, Points points, const Normalization& /*unused*/) override {
    inputs_ = inputs;
    const Matrix out = outputs(0);
    for (Index i = 0; i < inputs.rows; ++i) {
      std::copy_n(points[0] + biases_, out.rows, own_.begin());
      for_each_entry(
          i, [weights = points[0], own = own_.data(), count = out.rows](Index first, float value) {
            add_multiple(own, weights + first, value, count);
          });
      for (Index c = 0; c < out.rows; ++c) out[c][i] = own_[c];
    }
  }

  Matrix outputs(Index /*point*/) override { return outputs_.left(inputs_.rows); }

  void backward(float* gradient) override {
    const Matrix deltas = outputs(0);
    for (Index i = 0; i < inputs_.rows; ++i) {
      for (Index c = 0; c < deltas.rows; ++c) gradient[biases_ + c] += own_[c] = deltas[c][i];
      for_each_entry(i,
                     [gradient, own = own_.data(), count = deltas.rows](Index first, float value) {
                       add_multiple(gradient + first, own, value, count);
                     });
    }
  }

 private:
  static void add_multiple(float* __restrict sum, const float* __restrict values, float factor,
                           Index count) {
    for (Index c = 0; c < count; ++c) sum[c] += factor * values[c];
  }

  /// Calls `visit(position of the column's first weight, value)` for each entry of an example.
  template <class Visit>
  void for_each_entry(Index example, const Visit& visit) const {
    with_widest_instructions(
        [&, row = PackedRow<const float>{inputs_[example]}, count = sizes().outputs] {
          for (Index k = 0, size = row.size(); k < size; ++k)
            visit(row.column(k) * count, row.value(k));
        });
  }

  Index biases_;
  Buffer outputs_;
  /// One example's outputs, or their derivatives.
  std::vector<float> own_;
  ConstMatrix inputs_;
};

}  // namespace

std::unique_ptr<Network> make_linear_by_columns(Index inputs, Index outputs) {
  return std::make_unique<LinearByColumns>(inputs, outputs);
}

}  // namespace nestgrad
