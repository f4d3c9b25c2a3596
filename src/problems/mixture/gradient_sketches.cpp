#include "problems/mixture/gradient_sketches.h"

#include "math/wide.h"
#include "model/training.h"

namespace nestgrad {

GradientSketches::GradientSketches(Setup setup)
    : setup_(std::move(setup)),
      signs_((setup_.parameters + width_ - 1) / width_),
      rows_(setup_.batch),
      gradient_(setup_.parameters) {
  Random random(setup_.key);
  for (float& sign : signs_) sign = random.below(2) == 0 ? -1 : 1;
  for (std::vector<Index>& rows : setup_.sets) draw_to_front(rows, std::ssize(rows), random);
}

void GradientSketches::start(StepContext& /*s*/) {
  totals_.setZero();
  steps_ = 0;
}

void GradientSketches::step(StepContext& s) {
  s.all_reduce_mean(fresh_, [&] {
    if (model_.size() == 0) setup_.initialize(model_.setZero(setup_.parameters));
    const IndexRange own = s.drawn_share(set_count());
    for (Index set = own.first; set < own.end; ++set) {
      fill_rows(set, s.t);
      InputBatch batch(rows_);
      batch.noise = setup_.key.child("noise").at_step(s.t);
      wide(gradient_).set_zero();
      setup_.gradient(set, batch, 1.0F / static_cast<float>(setup_.batch), model_.data(),
                      gradient_);
      add_sketch(fresh_[0].segment(set * width_, width_));
      s.own_slots += setup_.batch;
    }
  });
  s.counts.samples += set_count() * setup_.batch;
  s.counts.oracle_calls += set_count() * setup_.batch;
  const Index size = width_ * set_count();
  totals_.segment(s.t % kReplicates * size, size) += fresh_[0];
  s.check({"the gradient", totals_});
  steps_ = s.t + 1;
}

void GradientSketches::fill_rows(Index set, Index t) {
  const std::vector<Index>& all = setup_.sets[set];
  const Index first = t % kReplicates % std::ssize(all);
  const Index count = (std::ssize(all) - first + kReplicates - 1) / kReplicates;
  for (Index i = 0; i < setup_.batch; ++i) {
    rows_[i] = all[first + (t / kReplicates * setup_.batch + i) % count * kReplicates];
  }
}

void GradientSketches::add_sketch(View<float> sketch) {
  DeviceVectors* device = DeviceVectors::active();
  if (device != nullptr && device->holds({gradient_.data(), 1})) {
    return device->backend().add_sketch(gradient_.data(), signs_,
                                        {sketch.data(), sketch.data() + width_});
  }
  for (Index piece = 0; piece < std::ssize(signs_); ++piece) {
    const Index count = std::min(width_, gradient_.size() - piece * width_);
    sketch.head(count) += signs_[piece] * gradient_.segment(piece * width_, count);
  }
}

void GradientSketches::state(StateList& list) {
  list("sketches", totals_);
  list("steps_taken", steps_);
}

Eigen::MatrixXf GradientSketches::sketches() const {
  const Index replicates = std::min(steps_, kReplicates);
  Eigen::MatrixXf means = Eigen::MatrixXf::Map(totals_.data(), width_, replicates * set_count());
  for (Index r = 0; r < replicates; ++r) {
    const Index taken = (steps_ - r + kReplicates - 1) / kReplicates;
    means.middleCols(r * set_count(), set_count()) /= static_cast<float>(taken);
  }
  return means;
}

void divide_by_deviations(Eigen::MatrixXf& sketches) {
  const Vector<float> mean = sketches.rowwise().mean();
  const Eigen::ArrayXf variances = (sketches.colwise() - mean).rowwise().squaredNorm();
  sketches.array().colwise() /= (variances + 0.01F * variances.mean() + 1e-30F).sqrt();
}

}  // namespace nestgrad
