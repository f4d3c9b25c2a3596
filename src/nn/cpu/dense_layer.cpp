#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/products.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

/// A fully connected layer, with an optional ReLU.
class DenseLayer final : public Layer {
 public:
  explicit DenseLayer(const Setup& setup)
      : plan_(setup.plan), first_(setup.first), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs;
    const Matrix out = outputs(pass);
    fill_rows(out, pass.parameters + plan_.offset + plan_.weights);
    add_product(out, weights(pass.parameters), inputs);
    if (plan_.relu) pass_where_active(out, out);
    return out;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    if (plan_.relu) pass_where_active(deltas, outputs(pass));
    add_product_nt(weights(pass.gradient), deltas, inputs_);
    add_row_sums(pass.gradient + plan_.offset + plan_.weights, deltas);
    if (first_) return {};
    const Matrix input_deltas = pass.input_delta_buffer(deltas, Layout::kColumns, plan_.in.size());
    set_product_tn(input_deltas, weights(pass.parameters), deltas);
    return input_deltas;
  }

 private:
  template <class T>
  MatrixView<T> weights(T* parameters) const {
    return {parameters + plan_.offset, plan_.out.size(), plan_.in.size()};
  }
  Matrix outputs(const Pass& pass) const {
    return outputs_.view(Layout::kColumns, plan_.out.size(), pass.examples);
  }

  const LayerPlan& plan_;
  bool first_;
  Values outputs_;
  ConstMatrix inputs_;
};

}  // namespace

std::unique_ptr<Layer> make_dense_layer(const Layer::Setup& setup) {
  return std::make_unique<DenseLayer>(setup);
}

}  // namespace nestgrad
