#pragma once

#include <functional>
#include <memory>

#include "solvers/method.h"
#include "solvers/step/sums.h"

namespace nestgrad {

/// Scores a model on rows that it was not trained on. Neither function may allocate.
struct HeldOutScore {
  Index rows = 0;
  /// Writes a value for each of the rows from number `first` on, such as its loss.
  std::function<void(Index first, const float* model, View<float> values)> measure;
  /// Turns the values of all rows into the score. Higher is better.
  std::function<double(ConstView<float> values)> rate;
};

/// Takes the steps of another method, and keeps the best model that it has had. The ranks share the
/// work of scoring the model, at steps that lie a quarter further apart each time.
class EarlyStopping final : public Method {
 public:
  /// `model` is a view of the method's answer. If it `stops`, the method has converged once the
  /// latest third of its steps, and at least 100, have brought no clear gain.
  EarlyStopping(std::shared_ptr<Method> method, const ConstView<float>& model, HeldOutScore score,
                bool stops = true);

  void place(const StepContext& s) override { method_->place(s); }
  void start(StepContext& s) override;
  void step(StepContext& s) override;
  void state(StateList& list) override;
  Metrics measure(StepContext& s) override { return method_->measure(s); }
  bool has_converged() const override { return converged_ != 0; }

  /// The best model so far, or the latest if none has been scored. The view stays valid.
  ConstView<float> best() const { return best_; }
  Index best_step() const { return best_step_; }

 private:
  void check(StepContext& s);

  const std::shared_ptr<Method> method_;
  const ConstView<float> model_;
  const HeldOutScore score_;
  const bool stops_;
  Sampler rows_ = Sampler::of_all("held_out", score_.rows, 1, 1);
  Sums<float> values_{score_.rows};
  /// The model as every rank has it, which a mean of iterates need not be.
  Vector<float> latest_ = Vector<float>::Zero(model_.size());
  Vector<float> best_ = latest_;
  double best_score_ = 0;
  Index best_step_ = 0;
  Index last_gain_step_ = 0;
  Index next_check_ = 0;
  Index converged_ = 0;
};

}  // namespace nestgrad
