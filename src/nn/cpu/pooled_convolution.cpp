#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/products.h"
#include "nn/cpu/kernels/thin_convolutions.h"
#include "nn/cpu/kernels/winograd.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

constexpr Index kWindow = Architecture::kPooledWindow, kLinePoints = PooledWork::kPoints;

/// The matrix G of Winograd's F(2, 5), which transforms the five weights in a row of a filter to
/// six points.
constexpr std::array<float, kLinePoints* kWindow> kToPoints = [] {
  using winograd::kP, winograd::kQ, winograd::kAtZero, winograd::kAtP, winograd::kAtQ;
  const std::array points{0.0F, kP, -kP, kQ, -kQ}, divisors{kAtZero, kAtP, kAtP, kAtQ, kAtQ};
  std::array<float, kLinePoints * kWindow> matrix{};
  for (std::size_t k = 0; k < points.size(); ++k) {
    double entry = 1.0 / divisors[k];
    for (Index column = 0; column < kWindow; ++column, entry *= points[k]) {
      matrix[k * kWindow + column] = static_cast<float>(entry);
    }
  }
  matrix.back() = 1;
  return matrix;
}();

/// A convolution, a ReLU and a max pool in one layer. This class transforms the filters and owns
/// the buffers; kernels/thin_convolutions.h describes the algorithm.
class PooledConvolution final : public Layer {
 public:
  explicit PooledConvolution(const Setup& setup)
      : plan_(setup.plan),
        first_(setup.first),
        outputs_(plan_.out.size(), setup.block_rows),
        argmax_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs;
    for (Index row = 0; row < kWindow; ++row) {
      set_product(at_points(filters_, row), to_points(), line(pass.parameters, row));
    }
    convolve_and_pool(work(pass));
    return work(pass).outputs;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Matrix input_deltas =
        first_ ? Matrix() : pass.input_delta_buffer(deltas, Layout::kColumns, plan_.in.size());
    const Matrix sums = partial_sums_.left(kMaxLanes);
    fill_rows(sums, nullptr);
    add_pooled_derivatives(work(pass), deltas, input_deltas);

    fill_rows(filter_gradients_.left(size_), nullptr);
    add_row_sums(filter_gradients_.data(), sums.block(0, 0, size_, kMaxLanes));
    for (Index row = 0; row < kWindow; ++row) {
      add_product_tn(line(pass.gradient, row), to_points(), at_points(filter_gradients_, row));
    }
    add_row_sums(pass.gradient + plan_.offset + plan_.weights,
                 sums.block(size_, 0, plan_.biases, kMaxLanes));
    return input_deltas;
  }

 private:
  static ConstMatrix to_points() { return {kToPoints.data(), kLinePoints, kWindow}; }
  /// These two return row `row` of all filters, before and after the transform. The matrix has a
  /// row for each filter column or each point, and a column for each pair of channels.
  template <class T>
  MatrixView<T> line(T* parameters, Index row) const {
    return {parameters + plan_.offset + row * kWindow * pairs_, kWindow, pairs_};
  }
  Matrix at_points(const Buffer& filters, Index row) const {
    return {filters.data() + row * kLinePoints * pairs_, kLinePoints, pairs_};
  }

  PooledWork work(const Pass& pass) const {
    return {plan_,
            filters_.data(),
            pass.parameters + plan_.offset + plan_.weights,
            inputs_,
            outputs_.view(Layout::kColumns, plan_.out.size(), pass.examples),
            argmax_.view(Layout::kColumns, plan_.out.size(), pass.examples),
            planes_.data(),
            delta_planes_.data(),
            inputs_at_points_.data(),
            outputs_at_points_.data(),
            partial_sums_.data()};
  }

  const LayerPlan& plan_;
  /// The number of (input, output) channel pairs, and the number of transformed weights.
  const Index pairs_ = plan_.in.channels * plan_.out.channels,
              size_ = kWindow * kLinePoints * pairs_;
  /// The number of lines, and of pixels, in all padded planes together.
  const Index lines_ = (plan_.in.height + 2 * plan_.padding) * plan_.in.channels;
  const Index pixels_ = lines_ * (plan_.in.width + 2 * plan_.padding);
  bool first_;
  Values outputs_;
  Values argmax_;
  Buffer filters_{1, size_}, filter_gradients_{1, size_};
  Buffer planes_{pixels_, kMaxLanes}, delta_planes_{first_ ? 0 : pixels_, kMaxLanes};
  Buffer inputs_at_points_{kLinePoints * lines_, kMaxLanes};
  Buffer outputs_at_points_{kLinePoints * 2 * plan_.out.height * plan_.out.channels, kMaxLanes};
  Buffer partial_sums_{size_ + plan_.biases, kMaxLanes};
  ConstMatrix inputs_;
};

}  // namespace

std::unique_ptr<Layer> make_pooled_convolution(const Layer::Setup& setup) {
  return std::make_unique<PooledConvolution>(setup);
}

}  // namespace nestgrad
