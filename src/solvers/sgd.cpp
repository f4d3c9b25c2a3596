#include "solvers/sgd.h"

#include "math/wide.h"
#include "solvers/output.h"
#include "solvers/step/sums.h"

namespace nestgrad {
namespace {

class Sgd final : public Solver<float> {
 public:
  Sgd(Objective objective, SgdOptions options)
      : objective_(std::move(objective)), options_(std::move(options)) {
    rows_.pick = objective_.pick;
  }

  void start(StepContext& s) override {
    descent_.reset();
    s.apply_update({{"x", x_}}, [&] { objective_.initialize(x_.setZero()); });
  }

  void step(StepContext& s) override {
    s.all_reduce_mean(gradient_, [&] {
      const Batch batch = s.draw(rows_);
      s.counts.oracle_calls += batch.slots;
      if (batch.size() > 0) objective_.gradient(batch, 1.0F / batch.slots, x_, gradient_[0]);
    });
    s.apply_update({{"x", x_}}, [&] {
      wide(gradient_[0]) += static_cast<float>(objective_.weight_decay) * x_;
      descent_.move(s.t, options_.rate(s.t), gradient_[0], x_);
    });
  }

  bool keeps_vectors_on_device() const override { return true; }

  void state(StateList& list) override {
    list("x", x_);
    descent_.state(list);
  }
  Answer<float> answer() const override { return {x_}; }

 private:
  const Objective objective_;
  const SgdOptions options_;
  Sampler rows_{"rows", objective_.rows, options_.batch, objective_.chunk};
  Sums<float> gradient_{objective_.size};
  Vector<float> x_ = Vector<float>::Zero(objective_.size);
  Descent<float> descent_{options_.scaling, Set::free(objective_.size)};
};

}  // namespace

void SgdOptions::declare(Options& option) {
  option("sgd.rate", rate, kPositive, "The step size of plain training: baselines and warm starts");
  declare_scaling(option, "sgd", scaling);
  option("sgd.batch", batch, kBatchSize, "Rows in a minibatch of plain training");
}

std::unique_ptr<Solver<float>> make_sgd(Objective objective, const SgdOptions& options) {
  return with_output<float>(std::make_unique<Sgd>(std::move(objective), options), Output::kAverage);
}

}  // namespace nestgrad
