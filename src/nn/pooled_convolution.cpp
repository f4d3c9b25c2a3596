#include "nn/layer.h"
#include "nn/matrix_operations.h"
#include "nn/thin_convolutions.h"

namespace nestgrad {
namespace {

class PooledConvolution final : public Layer {
 public:
  explicit PooledConvolution(const Setup& setup)
      : plan_(setup.plan),
        first_(setup.first),
        outputs_(plan_.out.size(), setup.block_rows),
        winners_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs;
    convolve_and_pool(work(pass));
    return work(pass).outputs;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Matrix below = first_ ? Matrix() : pass.spare(deltas, Layout::kColumns, plan_.in.size());
    const Matrix sums = partial_sums_.left(kMaxLanes);
    fill_rows(sums, nullptr);
    add_pooled_derivatives(work(pass), deltas, below);
    add_row_sums(pass.gradient + plan_.offset, sums);
    return below;
  }

 private:
  PooledWork work(const Pass& pass) const {
    return {plan_,
            pass.parameters + plan_.offset,
            inputs_,
            outputs_.view(Layout::kColumns, plan_.out.size(), pass.examples),
            winners_.view(Layout::kColumns, plan_.out.size(), pass.examples),
            planes_.data(),
            spread_.data(),
            partial_sums_.data()};
  }

  const LayerPlan& plan_;
  bool first_;
  Values outputs_;
  Values winners_;
  Buffer planes_{(plan_.in.height + 2 * plan_.padding) * (plan_.in.width + 2 * plan_.padding) *
                     plan_.in.channels,
                 kMaxLanes};
  Buffer spread_{4 * plan_.out.size(), kMaxLanes};
  Buffer partial_sums_{plan_.weights + plan_.biases, kMaxLanes};
  ConstMatrix inputs_;
};

}  // namespace

std::unique_ptr<Layer> make_pooled_convolution(const Layer::Setup& setup) {
  return std::make_unique<PooledConvolution>(setup);
}

}  // namespace nestgrad
