#include "nestgrad/core/vector.h"
#include "nn/cpu/kernels/channel_kernels.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

/// Batch normalization, with an optional ReLU.
///
/// The statistics come from the leading examples of the block, called anchors, which by default are
/// all of them. Any further examples are normalized with the same statistics, but do not contribute
/// to them. With fixed statistics there are no anchors.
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

  /// Let d be the derivative with respect to an output, and x^ = (x - mean) / deviation. Every
  /// output depends on the n anchor values of its channel through the mean and the deviation, so
  /// the derivative with respect to an anchor value is
  ///
  ///     gain / deviation * (d - (sum of d + x^ * sum of d x^) / n),
  ///
  /// where the sums run over all examples. For any other value it is gain / deviation * d.
  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Index all = pass.examples;
    add_map_gradients(cleared_sums(), pixels(deltas, 0, all), pixels(inputs_, 0, all), map(pass));
    part(pass.gradient + plan_.offset, 0) += weighted_ * inverses_;
    part(pass.gradient + plan_.offset, 1) += plain_;
    if (anchors_ > 0) {
      plain_ /= anchor_values();
      weighted_ *= inverses_.square() / anchor_values();
      backpropagate_map(pixels(deltas, 0, anchors_), pixels(inputs_, 0, anchors_), map(pass),
                        {plain_.data(), weighted_.data()});
    }
    backpropagate_map(pixels(deltas, anchors_, all), pixels(inputs_, anchors_, all), map(pass),
                      cleared_sums());
    return deltas;
  }

 private:
  using PerChannel = Eigen::ArrayXf;

  /// Computes the means and the variances in one pass over the anchors. The moments are taken about
  /// the mean of the first example, which is close enough to the true mean to avoid cancellation in
  /// the variance.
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
  /// Given two consecutive per-channel arrays, returns the first (`which` = 0) or the second.
  Eigen::Map<PerChannel> part(float* pairs, Index which) const {
    return {pairs + which * channels_, channels_};
  }
  Eigen::Map<const PerChannel> part(const float* pairs, Index which) const {
    return {pairs + which * channels_, channels_};
  }
  /// Returns the examples [first, end) as a matrix with a row for each pixel.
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
  /// 1 / deviation, and gain / deviation.
  PerChannel inverses_ = means_, scales_ = means_;
  /// The storage behind ChannelSums.
  PerChannel plain_ = means_, weighted_ = means_;
};

}  // namespace

std::unique_ptr<Layer> make_batch_norm(const Layer::Setup& setup) {
  return std::make_unique<BatchNorm>(setup);
}

}  // namespace nestgrad
