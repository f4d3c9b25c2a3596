#include <algorithm>

#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/products.h"
#include "nn/cpu/kernels/winograd.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

using winograd::kPoints;
using winograd::Spectra;
using winograd::Tiles;

/// A 3 x 3 convolution of stride 1, by Winograd's algorithm (see kernels/winograd.h). It processes
/// a batch of tiles at a time, so that their transforms stay in the cache.
class WinogradConvolution final : public Layer {
 public:
  explicit WinogradConvolution(const Setup& setup)
      : plan_(setup.plan), first_(setup.first), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs.data;
    const Spectra filters = scratch_spectra(pass, kFilters, ins_, outs_);
    winograd::from_filters(filters, pass.parameters + plan_.offset);
    for_each_batch(pass, [&](Index first, Spectra in, Spectra out) {
      winograd::from_inputs(in, inputs_, {plan_.in, first});
      for (Index k = 0; k < kPoints; ++k) set_product(out[k], in[k], filters[k]);
      winograd::to_outputs(outputs_.data(), out, {plan_.out, first});
    });
    return outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Matrix input_deltas =
        first_ ? Matrix() : pass.input_delta_buffer(deltas, Layout::kRows, plan_.in.size());
    const Spectra filters = first_ ? Spectra() : transposed_filters(pass);
    const Spectra filter_gradients = scratch_spectra(pass, kFilterGradients, ins_, outs_);
    Index cleared = 0;
    for_each_batch(pass, [&](Index first, Spectra in, Spectra out) {
      winograd::from_inputs(in, inputs_, {plan_.in, first});
      winograd::from_outputs(out, deltas.data, {plan_.out, first});
      for (Index k = 0; k < kPoints; ++k) {
        (first == 0 ? set_product_tn : add_product_tn)(filter_gradients[k], in[k], out[k]);
        if (!first_) set_product(in[k], out[k], filters[k]);
      }
      if (first_) return;
      for (; cleared * per_image_ < first + in.rows; ++cleared) {
        fill_rows(input_deltas.block(cleared, 0, 1, input_deltas.columns), nullptr);
      }
      winograd::add_to_inputs(input_deltas.data, in, {plan_.in, first});
    });
    winograd::add_to_filters(pass.gradient + plan_.offset, filter_gradients);
    return input_deltas;
  }

 private:
  enum ScratchPart { kFilters, kInputs, kOutputs, kFilterGradients };

  static constexpr Index kBatchTiles = 64;

  static Spectra scratch_spectra(const Pass& pass, ScratchPart part, Index rows, Index columns) {
    Spectra spectra{nullptr, rows, columns};
    spectra.data = pass.scratch->take(part, spectra.size());
    return spectra;
  }

  Spectra transposed_filters(const Pass& pass) const {
    const Index size = ins_ * outs_;
    // The inputs' part is free until the first batch of tiles.
    float* transposed = pass.scratch->take(kInputs, plan_.weights);
    for (Index first = 0; first < plan_.weights; first += size) {
      transpose({transposed + first, outs_, ins_},
                {pass.parameters + plan_.offset + first, ins_, outs_});
    }
    const Spectra filters = scratch_spectra(pass, kFilters, outs_, ins_);
    winograd::from_filters(filters, transposed);
    return filters;
  }

  /// For each batch of tiles, calls `work(first tile, input spectra, output spectra)`. The two
  /// Spectra are scratch memory for `work` to fill.
  template <class Work>
  void for_each_batch(const Pass& pass, const Work& work) const {
    const Index tiles = pass.examples * per_image_;
    for (Index first = 0; first < tiles; first += kBatchTiles) {
      const Index count = std::min(kBatchTiles, tiles - first);
      work(first, scratch_spectra(pass, kInputs, count, ins_),
           scratch_spectra(pass, kOutputs, count, outs_));
    }
  }

  const LayerPlan& plan_;
  const Index ins_ = plan_.in.channels, outs_ = plan_.out.channels;
  const Index per_image_ = Tiles{plan_.in}.per_image();
  bool first_;
  Values outputs_;
  const float* inputs_ = nullptr;
};

}  // namespace

bool suits_winograd(const LayerPlan& plan) {
  return plan.stride == 1 && plan.in.channels % kMaxLanes == 0 &&
         plan.out.channels % kMaxLanes == 0 && std::min(plan.in.height, plan.in.width) > 2;
}

std::unique_ptr<Layer> make_winograd_convolution(const Layer::Setup& setup) {
  return std::make_unique<WinogradConvolution>(setup);
}

}  // namespace nestgrad
