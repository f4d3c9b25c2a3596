#include "nestgrad/core/vector.h"
#include "nn/cpu/kernels/channel_kernels.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

/// The anchors give the statistics and are normalised by them; any other examples only take them.
class BatchNorm final : public Layer {
 public:
  explicit BatchNorm(const Setup& setup)
      : plan_(setup.plan), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    const Normalization& normalization = pass.normalization;
    inputs_ = inputs;
    if (normalization.fixed != nullptr) {
      anchors_ = 0;
      means_ = part(normalization.fixed + plan_.statistics, 0);
      variances_ = part(normalization.fixed + plan_.statistics, 1);
    } else {
      anchors_ = normalization.anchors > 0 ? normalization.anchors : pass.examples;
      find_statistics();
    }
    if (normalization.sums != nullptr) {
      part(normalization.sums + plan_.statistics, 0) += means_;
      part(normalization.sums + plan_.statistics, 1) += variances_;
    }
    inverses_ = 1 / (variances_ + Architecture::kVarianceFloor).sqrt();
    scales_ = (1 + part(pass.parameters + plan_.offset, 0)) * inverses_;

    const Matrix outputs = outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
    apply_map(pixels(outputs, 0, pass.examples), pixels(inputs, 0, pass.examples), map(pass));
    return outputs;
  }

  /// Every output depends on the n anchor values x through their mean and deviation. So x gains the
  /// derivative -gain / (n deviation) (shift slope + x^ gain slope).
  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Index all = pass.examples;
    add_map_slopes(cleared_sums(), pixels(deltas, 0, all), pixels(inputs_, 0, all), map(pass));
    part(pass.gradient + plan_.offset, 0) += weighted_ * inverses_;
    part(pass.gradient + plan_.offset, 1) += plain_;
    if (anchors_ > 0) {
      plain_ /= anchor_values();
      weighted_ *= inverses_.square() / anchor_values();
      pass_through_map(pixels(deltas, 0, anchors_), pixels(inputs_, 0, anchors_), map(pass),
                       {plain_.data(), weighted_.data()});
    }
    pass_through_map(pixels(deltas, anchors_, all), pixels(inputs_, anchors_, all), map(pass),
                     cleared_sums());
    return deltas;
  }

 private:
  using PerChannel = Eigen::ArrayXf;

  /// One pass over the anchors finds both. It takes their moments about the first one's mean, which
  /// is near enough to keep the variance's digits.
  void find_statistics() {
    add_moments(cleared_sums(), pixels(inputs_, 0, 1), {means_.setZero().data()});
    means_ = plain_ / static_cast<float>(plan_.in.pixels());
    add_moments(cleared_sums(), pixels(inputs_, 0, anchors_), {means_.data()});
    plain_ /= anchor_values();
    means_ += plain_;
    variances_ = (weighted_ / anchor_values() - plain_.square()).abs();
  }

  float anchor_values() const { return static_cast<float>(anchors_ * plan_.in.pixels()); }
  ChannelSums cleared_sums() { return {plain_.setZero().data(), weighted_.setZero().data()}; }
  ChannelMap map(const Pass& pass) const {
    return {means_.data(), scales_.data(), pass.parameters + plan_.offset + channels_, plan_.relu};
  }
  /// The first or the second of two values for each channel.
  Eigen::Map<PerChannel> part(float* pairs, Index which) const {
    return {pairs + which * channels_, channels_};
  }
  Eigen::Map<const PerChannel> part(const float* pairs, Index which) const {
    return {pairs + which * channels_, channels_};
  }
  /// Those of the examples [first, end).
  template <class T>
  MatrixView<T> pixels(MatrixView<T> images, Index first, Index end) const {
    return {images[first], (end - first) * plan_.in.pixels(), channels_};
  }

  const LayerPlan& plan_;
  const Index channels_ = plan_.in.channels;
  Values outputs_;
  ConstMatrix inputs_;
  Index anchors_ = 0;
  PerChannel means_ = PerChannel::Zero(channels_), variances_ = means_;
  /// 1 / deviation, and the gain times that.
  PerChannel inverses_ = means_, scales_ = means_;
  PerChannel plain_ = means_, weighted_ = means_;
};

}  // namespace

std::unique_ptr<Layer> make_batch_norm(const Layer::Setup& setup) {
  return std::make_unique<BatchNorm>(setup);
}

}  // namespace nestgrad
