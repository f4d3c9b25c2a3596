#include <algorithm>

#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

/// Global average pooling: the mean of each channel over all pixels.
class AveragePool final : public Layer {
 public:
  explicit AveragePool(const Setup& setup)
      : in_(setup.plan.in), outputs_(in_.channels, setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    const Matrix means = outputs_.view(Layout::kRows, in_.channels, pass.examples);
    fill_rows(means, nullptr);
    for (Index pixel = 0; pixel < in_.pixels(); ++pixel) add(means, at(inputs, pixel));
    divide(means);
    return means;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Matrix input_deltas = pass.input_delta_buffer(deltas, Layout::kRows, in_.size());
    divide(deltas);
    for (Index pixel = 0; pixel < in_.pixels(); ++pixel) copy(at(input_deltas, pixel), deltas);
    return input_deltas;
  }

 private:
  /// Returns the channels of one pixel, with a row for each example.
  template <class T>
  MatrixView<T> at(MatrixView<T> images, Index pixel) const {
    return {images.data + pixel * in_.channels, images.rows, in_.channels, images.stride};
  }

  void divide(Matrix sums) const {
    const float share = 1.0F / in_.pixels();
    std::for_each_n(sums.data, sums.rows * sums.columns, [share](float& sum) { sum *= share; });
  }

  Volume in_;
  Values outputs_;
};

}  // namespace

std::unique_ptr<Layer> make_average_pool(const Layer::Setup& setup) {
  return std::make_unique<AveragePool>(setup);
}

}  // namespace nestgrad
