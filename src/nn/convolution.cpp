#include <optional>

#include "nn/layer.h"
#include "nn/onednn.h"

namespace nestgrad {
namespace {

using onednn::Description;
using onednn::Format;
using onednn::Operation;

/// One of a convolution's three passes, which keeps the filters in a layout of its own choice.
struct Direction {
  Operation run;
  Operation convert;
};

/// Copies between images with their channels last, and in blocks of 16.
struct Blocking {
  Blocking(Index count, Volume shape)
      : apply(onednn::reorder(onednn::images(count, shape), onednn::blocked_images(count, shape))),
        undo(onednn::reorder(onednn::blocked_images(count, shape), onednn::images(count, shape))) {}

  Operation apply;
  Operation undo;
};

/// All that a convolution needs for one number of examples.
struct Compiled {
  Direction forward, filters, backward;
  std::size_t filter_bytes = 0;
  /// Only for Winograd's algorithm.
  std::optional<Blocking> inputs, outputs;
};

Description filters_of(const LayerPlan& plan, Format format) {
  return onednn::floats({plan.out.channels, plan.in.channels, plan.window, plan.window}, format);
}

/// Throws a dnnl::error if oneDNN lacks the algorithm for this shape or this processor.
Compiled compile(const LayerPlan& plan, Index count, bool first, bool winograd) {
  using Forward = dnnl::convolution_forward;
  using Filters = dnnl::convolution_backward_weights;
  using Backward = dnnl::convolution_backward_data;
  const auto algorithm =
      winograd ? dnnl::algorithm::convolution_winograd : dnnl::algorithm::convolution_direct;
  const auto images = winograd ? onednn::blocked_images : onednn::images;
  const Description in = images(count, plan.in), out = images(count, plan.out);
  const Description any = filters_of(plan, Format::any), stored = filters_of(plan, Format::hwio);
  const dnnl::memory::dims strides(2, plan.stride), padding(2, plan.padding);
  Compiled compiled;
  const auto kept = [&](const Description& filters) {
    compiled.filter_bytes = std::max(compiled.filter_bytes, filters.get_size());
    return filters;
  };

  const Forward::primitive_desc ahead(
      {dnnl::prop_kind::forward_training, algorithm, in, any, out, strides, padding, padding},
      onednn::engine());
  Description own = kept(ahead.weights_desc());
  compiled.forward = {
      {Forward(ahead), {{DNNL_ARG_SRC, in}, {DNNL_ARG_WEIGHTS, own}, {DNNL_ARG_DST, out}}},
      onednn::reorder(stored, own)};

  const Filters::primitive_desc learn({algorithm, in, any, out, strides, padding, padding},
                                      onednn::engine(), ahead);
  own = kept(learn.diff_weights_desc());
  compiled.filters = {
      {Filters(learn),
       {{DNNL_ARG_SRC, in}, {DNNL_ARG_DIFF_WEIGHTS, own}, {DNNL_ARG_DIFF_DST, out}}},
      onednn::reorder(own, stored, true)};
  if (first) return compiled;

  const Backward::primitive_desc back({algorithm, in, any, out, strides, padding, padding},
                                      onednn::engine(), ahead);
  own = kept(back.weights_desc());
  compiled.backward = {
      {Backward(back),
       {{DNNL_ARG_DIFF_SRC, in}, {DNNL_ARG_WEIGHTS, own}, {DNNL_ARG_DIFF_DST, out}}},
      onednn::reorder(stored, own)};
  if (winograd) compiled.inputs.emplace(count, plan.in), compiled.outputs.emplace(count, plan.out);
  return compiled;
}

/// Winograd's algorithm needs a quarter of the products, which repays its transforms from 32
/// channels on.
Compiled compile_fastest(const LayerPlan& plan, Index count, bool first) {
  const auto is_wide = [](Volume shape) {
    return shape.channels >= 32 && shape.channels % 16 == 0;
  };
  if (!first && plan.stride == 1 && is_wide(plan.in) && is_wide(plan.out) &&
      std::min(plan.out.height, plan.out.width) >= 6) {
    try {
      return compile(plan, count, first, true);
    } catch (const dnnl::error& error) {
      if (error.status != dnnl_unimplemented) throw;
    }
  }
  return compile(plan, count, first, false);
}

class Convolution final : public Layer {
 public:
  explicit Convolution(const Setup& setup)
      : plan_(setup.plan), first_(setup.first), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs.data;
    const Compiled& code = compiled_for(pass);
    code.forward.convert({pass.parameters + plan_.offset, filters_.data()});
    if (code.inputs) {
      float *in = pass.spares[0]->data(), *out = pass.spares[1]->data();
      code.inputs->apply({inputs_, in});
      code.forward.run({in, filters_.data(), out});
      code.outputs->undo({out, outputs_.data()});
    } else {
      code.forward.run({inputs_, filters_.data(), outputs_.data()});
    }
    return outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Compiled& code = compiled_for(pass);
    const Matrix below = pass.spare(deltas, Layout::kRows, plan_.in.size());
    const float* in = inputs_;
    float *in_deltas = below.data, *out_deltas = deltas.data;
    if (code.inputs) {  // The two spares trade places, to hold the copies in blocks.
      std::swap(in_deltas, out_deltas);
      code.outputs->apply({deltas.data, out_deltas});
      code.inputs->apply({inputs_, in_deltas});
      in = in_deltas;
    }
    code.filters.run({in, filters_.data(), out_deltas});
    code.filters.convert({filters_.data(), pass.gradient + plan_.offset});
    if (first_) return {};

    code.backward.convert({pass.parameters + plan_.offset, filters_.data()});
    code.backward.run({in_deltas, filters_.data(), out_deltas});
    if (code.inputs) code.inputs->undo({in_deltas, below.data});
    return below;
  }

 private:
  const Compiled& compiled_for(const Pass& pass) {
    return compiled_.get(pass.examples, [&](Index count) {
      Compiled code = compile_fastest(plan_, count, first_);
      const auto size = static_cast<Index>(code.filter_bytes / sizeof(float));
      if (size > filters_.left(0).stride) filters_ = Buffer(1, size);
      return code;
    });
  }

  const LayerPlan& plan_;
  bool first_;
  Values outputs_;
  /// In the layout of the pass that is running.
  Buffer filters_{1, plan_.weights};
  const float* inputs_ = nullptr;
  onednn::ByCount<Compiled> compiled_;
};

}  // namespace

std::unique_ptr<Layer> make_convolution(const Layer::Setup& setup) {
  return std::make_unique<Convolution>(setup);
}

}  // namespace nestgrad
