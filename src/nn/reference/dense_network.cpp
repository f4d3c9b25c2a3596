#include <Eigen/Core>

#include "nestgrad/nn/buffer.h"
#include "nn/dense.h"

namespace nestgrad {
namespace {

using Eigen::MatrixXd;

template <class T>
auto mapped(MatrixView<T> view) {
  using Plain = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Mapped = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  return Eigen::Map<Mapped, 0, Eigen::OuterStride<>>(view.data, view.rows, view.columns,
                                                     Eigen::OuterStride<>(view.stride));
}

MatrixXd in_double(ConstMatrix view) { return mapped(view).cast<double>(); }
MatrixXd times(const MatrixXd& a, const MatrixXd& b) { return a * b; }
MatrixXd relu_masked(const MatrixXd& values, const MatrixXd& gate) {
  return (gate.array() <= 0).select(0, values);
}

/// A linear model or an MLP in plain Eigen and double precision, against which the fast
/// implementation is checked.
class ReferenceDense final : public DenseNetwork {
 public:
  explicit ReferenceDense(const std::vector<Index>& widths) : DenseNetwork(widths) {
    for (Index p = 0; p < kMaxPoints; ++p) outputs_.emplace_back(widths.back(), kBlockRows);
  }

  void forward(ConstMatrix inputs, Points points, const Normalization& /*unused*/) override {
    passes_.clear();
    examples_ = inputs.rows;
    for (const float* point : points) add_point(inputs, point);
  }

  void forward_along(ConstMatrix inputs, Points pairs) override {
    passes_.clear();
    examples_ = inputs.rows;
    for (std::size_t p = 0; p < pairs.size(); p += 2) {
      add_point(inputs, pairs[p]);
      add_direction(pairs[p + 1]);
    }
  }

  Matrix outputs(Index point) override { return outputs_[point].left(examples_); }

  void backward(float* gradient) override {
    for (Index p = 0; p < std::ssize(passes_); ++p) {
      const Pass& at = passes_[p];
      MatrixXd delta = in_double(outputs(p));
      for (Index l = last_layer(); l >= 0; --l) {
        add_to_layer(gradient, l, times(delta, at.in[l].transpose()), delta);
        if (l > 0) delta = relu_masked(times(weights(at, l).transpose(), delta), at.in[l]);
      }
    }
  }

  void backward_along(float* product) override {
    for (Index p = 0; p < std::ssize(passes_); p += 2) {
      const Pass &at = passes_[p], &along = passes_[p + 1];
      MatrixXd delta = in_double(outputs(p)), change = in_double(outputs(p + 1));
      for (Index l = last_layer(); l >= 0; --l) {
        add_to_layer(product, l,
                     times(change, at.in[l].transpose()) + times(delta, along.in[l].transpose()),
                     change);
        if (l == 0) break;
        const MatrixXd back = weights(at, l).transpose();
        change = relu_masked(times(back, change) + times(weights(along, l).transpose(), delta),
                             at.in[l]);
        delta = relu_masked(times(back, delta), at.in[l]);
      }
    }
  }

 private:
  struct Pass {
    const float* parameters;
    /// The inputs of each layer, followed by the network's outputs. For a direction, these are
    /// their derivatives along it.
    std::vector<MatrixXd> in;
  };

  MatrixXd weights(const Pass& pass, Index l) const {
    return in_double(layers()[l].weights(pass.parameters));
  }
  MatrixXd affine(const Pass& pass, Index l, const MatrixXd& in) const {
    const MatrixXd biases =
        in_double({layers()[l].biases(pass.parameters), layers()[l].outputs, 1});
    return times(weights(pass, l), in) + biases.replicate(1, examples_);
  }

  void add_point(ConstMatrix inputs, const float* point) {
    Pass at{point, {in_double(inputs).transpose()}};
    for (Index l = 0; l <= last_layer(); ++l) {
      const MatrixXd out = affine(at, l, at.in[l]);
      at.in.push_back(l < last_layer() ? relu_masked(out, out) : out);
    }
    finish(std::move(at));
  }

  void add_direction(const float* direction) {
    const Pass& at = passes_.back();
    Pass along{direction, {MatrixXd::Zero(layers()[0].inputs, examples_)}};
    for (Index l = 0; l <= last_layer(); ++l) {
      const MatrixXd out = affine(along, l, at.in[l]) + times(weights(at, l), along.in[l]);
      along.in.push_back(l < last_layer() ? relu_masked(out, at.in[l + 1]) : out);
    }
    finish(std::move(along));
  }

  void finish(Pass pass) {
    mapped(outputs(std::ssize(passes_))) = pass.in.back().cast<float>();
    passes_.push_back(std::move(pass));
  }

  void add_to_layer(float* sum, Index l, const MatrixXd& in_weights, const MatrixXd& delta) const {
    const Layer& layer = layers()[l];
    mapped(layer.weights(sum)) += in_weights.cast<float>();
    mapped(Matrix{layer.biases(sum), layer.outputs, 1}) += delta.rowwise().sum().cast<float>();
  }

  std::vector<Pass> passes_;
  std::vector<Buffer> outputs_;
  Index examples_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_reference_dense(const std::vector<Index>& widths) {
  return std::make_unique<ReferenceDense>(widths);
}

}  // namespace nestgrad
