#include "nn/layer.h"
#include "nn/onednn.h"

namespace nestgrad {
namespace {

using onednn::Description;
using onednn::Operation;

/// One of a convolution's three passes, which keeps the filters in a layout of its own choice.
struct Direction {
  Operation run;
  Operation convert;
  std::size_t filter_bytes;
};

class Convolution final : public Layer {
 public:
  explicit Convolution(const Setup& setup)
      : plan_(setup.plan), first_(setup.first), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs.data;
    const Direction& ahead = forward_.get(pass.examples, [&](Index n) { return plan_forward(n); });
    ahead.convert({pass.parameters + plan_.offset, room(ahead)});
    ahead.run({inputs.data, room(ahead), outputs_.data()});
    return outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Direction& learn = filters_.get(pass.examples, [&](Index n) { return plan_filters(n); });
    learn.run({inputs_, room(learn), deltas.data});
    learn.convert({room(learn), pass.gradient + plan_.offset});
    if (first_) return {};

    const Direction& back = backward_.get(pass.examples, [&](Index n) { return plan_backward(n); });
    const Matrix below = pass.spare(deltas, Layout::kRows, plan_.in.size());
    back.convert({pass.parameters + plan_.offset, room(back)});
    back.run({below.data, room(back), deltas.data});
    return below;
  }

 private:
  static constexpr auto kDirect = dnnl::algorithm::convolution_direct;

  Description filters(onednn::Format format) const {
    return onednn::floats({plan_.out.channels, plan_.in.channels, plan_.window, plan_.window},
                          format);
  }
  Description stored() const { return filters(onednn::Format::hwio); }

  /// All three passes are described alike, but for their first arguments.
  template <class Primitive, class... Leading>
  typename Primitive::desc describe(Index examples, Leading... leading) const {
    const dnnl::memory::dims padding(2, plan_.padding);
    return {leading...,
            kDirect,
            onednn::images(examples, plan_.in),
            filters(onednn::Format::any),
            onednn::images(examples, plan_.out),
            {plan_.stride, plan_.stride},
            padding,
            padding};
  }

  dnnl::convolution_forward::primitive_desc choose_forward(Index examples) const {
    return {describe<dnnl::convolution_forward>(examples, dnnl::prop_kind::forward_training),
            onednn::engine()};
  }

  Direction plan_forward(Index examples) const {
    const auto chosen = choose_forward(examples);
    return {{dnnl::convolution_forward(chosen),
             {{DNNL_ARG_SRC, chosen.src_desc()},
              {DNNL_ARG_WEIGHTS, chosen.weights_desc()},
              {DNNL_ARG_DST, chosen.dst_desc()}}},
            onednn::reorder(stored(), chosen.weights_desc()),
            chosen.weights_desc().get_size()};
  }

  Direction plan_filters(Index examples) const {
    using Primitive = dnnl::convolution_backward_weights;
    const Primitive::primitive_desc chosen(describe<Primitive>(examples), onednn::engine(),
                                           choose_forward(examples));
    return {{Primitive(chosen),
             {{DNNL_ARG_SRC, chosen.src_desc()},
              {DNNL_ARG_DIFF_WEIGHTS, chosen.diff_weights_desc()},
              {DNNL_ARG_DIFF_DST, chosen.diff_dst_desc()}}},
            onednn::reorder(chosen.diff_weights_desc(), stored(), true),
            chosen.diff_weights_desc().get_size()};
  }

  Direction plan_backward(Index examples) const {
    using Primitive = dnnl::convolution_backward_data;
    const Primitive::primitive_desc chosen(describe<Primitive>(examples), onednn::engine(),
                                           choose_forward(examples));
    return {{Primitive(chosen),
             {{DNNL_ARG_DIFF_SRC, chosen.diff_src_desc()},
              {DNNL_ARG_WEIGHTS, chosen.weights_desc()},
              {DNNL_ARG_DIFF_DST, chosen.diff_dst_desc()}}},
            onednn::reorder(stored(), chosen.weights_desc()),
            chosen.weights_desc().get_size()};
  }

  /// For the filters in a direction's layout.
  float* room(const Direction& direction) {
    const auto size = static_cast<Index>(direction.filter_bytes / sizeof(float));
    if (size > room_.left(0).stride) room_ = Buffer(1, size);
    return room_.data();
  }

  const LayerPlan& plan_;
  bool first_;
  Values outputs_;
  Buffer room_{1, plan_.weights};
  const float* inputs_ = nullptr;
  onednn::ByCount<Direction> forward_, filters_, backward_;
};

}  // namespace

std::unique_ptr<Layer> make_convolution(const Layer::Setup& setup) {
  return std::make_unique<Convolution>(setup);
}

}  // namespace nestgrad
