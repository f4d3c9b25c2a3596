#include "nestgrad/nn/buffer.h"
#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/dense.h"
#include "nn/packed_row.h"

namespace nestgrad {
namespace {

/// A linear model whose inputs are PackedRows. The outputs are linear in the parameters, so their
/// derivative along a direction is simply the output with that direction as the parameters.
class SparseLinear final : public DenseNetwork {
 public:
  SparseLinear(Index inputs, Index outputs) : DenseNetwork({inputs, outputs}) {
    for (Index p = 0; p < kMaxPoints; ++p) outputs_.emplace_back(outputs, kBlockRows);
  }

  void forward(ConstMatrix inputs, Points points, const Normalization& /*unused*/) override {
    inputs_ = inputs;
    used_ = std::ssize(points);
    for (Index p = 0; p < used_; ++p) {
      const Matrix out = outputs(p);
      const ConstMatrix weights = layers()[0].weights(points[p]);
      fill_rows(out, layers()[0].biases(points[p]));
      for (Index c = 0; c < out.rows; ++c) {
        for_each_entry(
            [&](Index i, Index column, float value) { out[c][i] += value * weights[c][column]; });
      }
    }
  }
  void forward_along(ConstMatrix inputs, Points pairs) override { forward(inputs, pairs, {}); }

  Matrix outputs(Index point) override { return outputs_[point].left(inputs_.rows); }

  void backward(float* gradient) override { add_gradient(gradient, 0, 1); }
  void backward_along(float* product) override { add_gradient(product, 1, 2); }

 private:
  /// Calls `visit(example, column, value)` for every stored entry of the inputs.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (Index i = 0; i < inputs_.rows; ++i) {
      const PackedRow<const float> row{inputs_[i]};
      for (Index k = 0; k < row.size(); ++k) visit(i, row.column(k), row.value(k));
    }
  }

  void add_gradient(float* gradient, Index first_point, Index every) {
    const Matrix deltas = outputs(first_point), weights = layers()[0].weights(gradient);
    for (Index p = first_point + every; p < used_; p += every) add(deltas, outputs(p));
    for (Index c = 0; c < deltas.rows; ++c) {
      for_each_entry(
          [&](Index i, Index column, float value) { weights[c][column] += value * deltas[c][i]; });
    }
    add_row_sums(layers()[0].biases(gradient), deltas);
  }

  std::vector<Buffer> outputs_;
  ConstMatrix inputs_;
  Index used_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_sparse_linear(Index inputs, Index outputs) {
  return std::make_unique<SparseLinear>(inputs, outputs);
}

}  // namespace nestgrad
