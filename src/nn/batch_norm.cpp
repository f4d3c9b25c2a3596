#include <algorithm>
#include <cmath>

#include "nestgrad/core/vector.h"
#include "nn/kernels.h"
#include "nn/layer.h"
#include "nn/matrix_operations.h"
#include "nn/onednn.h"

namespace nestgrad {
namespace {

using onednn::Operation;
using Flags = dnnl::normalization_flags;

/// The anchors give the statistics and are normalised by them; any other examples only take them.
class BatchNorm final : public Layer {
 public:
  explicit BatchNorm(const Setup& setup)
      : plan_(setup.plan), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    const Normalization& normalization = pass.normalization;
    inputs_ = inputs;
    anchors_ = normalization.anchors > 0 ? normalization.anchors : pass.examples;
    if (normalization.fixed != nullptr) {
      anchors_ = 0;
      std::copy_n(normalization.fixed + plan_.statistics, channels_, means_.data());
      std::copy_n(normalization.fixed + plan_.statistics + channels_, channels_, variances_.data());
    }
    gains_ = Vector<float>::Map(pass.parameters + plan_.offset, channels_).array() + 1;
    const Matrix out = outputs(pass);
    for (const Part& part : parts(pass)) {
      if (part.count == 0) continue;
      forward_[part.borrows].get(part.count,
                                 [&](Index n) { return plan_forward(n, part.borrows); })(
          {inputs[part.first], means_.data(), variances_.data(), gains_.data(), shifts(pass),
           out[part.first]});
    }
    if (normalization.sums != nullptr) {
      add_to(normalization.sums + plan_.statistics, means_, variances_);
    }
    return out;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    if (plan_.relu) pass_where_active(deltas, outputs(pass));
    for (const Part& part : parts(pass)) {
      if (part.count == 0) continue;
      backward_[part.borrows].get(part.count,
                                  [&](Index n) { return plan_backward(n, part.borrows); })(
          {inputs_[part.first], means_.data(), variances_.data(), gains_.data(), shifts(pass),
           deltas[part.first], deltas[part.first], gain_slopes_.data(), shift_slopes_.data()});
      add_to(pass.gradient + plan_.offset, gain_slopes_, shift_slopes_);
      if (part.borrows && anchors_ > 0) charge_anchors(deltas);
    }
    return deltas;
  }

 private:
  struct Part {
    Index first;
    Index count;
    /// Whether its statistics come from elsewhere.
    bool borrows;
  };

  std::array<Part, 2> parts(const Pass& pass) const {
    return {{{0, anchors_, false}, {anchors_, pass.examples - anchors_, true}}};
  }
  Matrix outputs(const Pass& pass) const {
    return outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
  }
  const float* shifts(const Pass& pass) const { return pass.parameters + plan_.offset + channels_; }
  void add_to(float* sums, const Vector<float>& first, const Vector<float>& second) const {
    Vector<float>::Map(sums, channels_) += first;
    Vector<float>::Map(sums + channels_, channels_) += second;
  }

  /// The other examples depend on the n anchor values x through their mean and deviation. With the
  /// others' slopes, x gains the derivative -gain / (n deviation) (shift slope + x^ gain slope).
  void charge_anchors(Matrix deltas) {
    const Index values = anchors_ * plan_.in.pixels();
    const auto inverse = (variances_.array() + Architecture::kVarianceFloor).rsqrt();
    gain_slopes_.array() *= gains_.array() * inverse.square() / values;
    shift_slopes_.array() *= gains_.array() * inverse / values;
    for (Index i = 0; i < values; ++i) {
      const auto x = Vector<float>::Map(inputs_.data + i * channels_, channels_);
      Vector<float>::Map(deltas.data + i * channels_, channels_) -=
          shift_slopes_ + gain_slopes_.cwiseProduct(x - means_);
    }
  }

  static Flags flags(bool borrows) {
    return Flags::use_scale | Flags::use_shift | (borrows ? Flags::use_global_stats : Flags::none);
  }
  /// With 16 channels the two layouts are one, and oneDNN is faster in blocks where it has AVX-512.
  onednn::Description values(Index count) const {
    const bool blocked = channels_ == 16 && instruction_set() == "AVX-512";
    return (blocked ? onednn::blocked_images : onednn::images)(count, plan_.in);
  }
  onednn::Description per_channel() const { return onednn::floats({channels_}, onednn::Format::x); }

  dnnl::batch_normalization_forward::primitive_desc choose_forward(Index count, bool borrows,
                                                                   bool relu) const {
    dnnl::post_ops then;
    if (relu) then.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(then);
    return {{dnnl::prop_kind::forward_training, values(count), Architecture::kVarianceFloor,
             flags(borrows)},
            attributes,
            onednn::engine()};
  }

  Operation plan_forward(Index count, bool borrows) const {
    const onednn::Description images = values(count);
    return {dnnl::batch_normalization_forward(choose_forward(count, borrows, plan_.relu)),
            {{DNNL_ARG_SRC, images},
             {DNNL_ARG_MEAN, per_channel()},
             {DNNL_ARG_VARIANCE, per_channel()},
             {DNNL_ARG_SCALE, per_channel()},
             {DNNL_ARG_SHIFT, per_channel()},
             {DNNL_ARG_DST, images}}};
  }

  Operation plan_backward(Index count, bool borrows) const {
    const onednn::Description images = values(count);
    return {dnnl::batch_normalization_backward({{dnnl::prop_kind::backward, images, images,
                                                 Architecture::kVarianceFloor, flags(borrows)},
                                                onednn::engine(),
                                                choose_forward(count, borrows, false)}),
            {{DNNL_ARG_SRC, images},
             {DNNL_ARG_MEAN, per_channel()},
             {DNNL_ARG_VARIANCE, per_channel()},
             {DNNL_ARG_SCALE, per_channel()},
             {DNNL_ARG_SHIFT, per_channel()},
             {DNNL_ARG_DIFF_DST, images},
             {DNNL_ARG_DIFF_SRC, images},
             {DNNL_ARG_DIFF_SCALE, per_channel()},
             {DNNL_ARG_DIFF_SHIFT, per_channel()}}};
  }

  const LayerPlan& plan_;
  const Index channels_ = plan_.in.channels;
  Values outputs_;
  ConstMatrix inputs_;
  Index anchors_ = 0;
  Vector<float> means_ = Vector<float>::Zero(channels_), variances_ = means_, gains_ = means_;
  Vector<float> gain_slopes_ = means_, shift_slopes_ = means_;
  /// Indexed by Part::borrows.
  std::array<onednn::ByCount<Operation>, 2> forward_, backward_;
};

}  // namespace

std::unique_ptr<Layer> make_batch_norm(const Layer::Setup& setup) {
  return std::make_unique<BatchNorm>(setup);
}

}  // namespace nestgrad
