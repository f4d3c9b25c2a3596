#pragma once

#include "problems/portfolio/allocation.h"
#include "solvers/step/sums.h"

namespace nestgrad {

/// Fits portfolios as they could have been fitted in the past. Each fold sees only the periods
/// before its own, and derives from those whatever the run derives from all periods.
///
/// The folds are divided among the ranks. In a step, each rank advances one of its folds alone, so
/// a fold has the same bits on any rank. A rank holds the sample of that fold only. It builds that
/// when it comes to the fold, so unlike a solver this method allocates in its steps.
class WalkForward final : public Method {
 public:
  struct Rules {
    Risk risk;
    /// They cover all assets of the history.
    WeightBounds bounds;
    double shrinkage = 0;
    /// Without it, each fold takes its usual limit.
    std::optional<double> limit;
    Index min_history = 0;
    Index folds = 0;
    Index steps = 0;
    /// Refining is one step of this method, so the samples must be small enough for this many.
    Index refine_steps = 0;
    RandomKey key;
  };

  /// The portfolios of a fold. The weights cover all assets of the history.
  struct Fit {
    /// The periods in which they are held.
    IndexRange periods;
    Vector<double> weights, equal, safest;
    double limit = 0;
    /// If nothing met the limit, the weights are the safest ones.
    bool meets_limit = true;
  };

  /// Returns how many periods the first fold is fitted to.
  static Index first_window(Index periods, const Risk& risk, Index min_history);

  /// The history must outlive the method, and have a period for each fold after the first window.
  WalkForward(const Returns& history, Rules rules);
  ~WalkForward() override;

  /// The steps that one rank would need for all folds.
  Index most_steps() const;
  /// Returns the folds in order, without those in which no weights could meet the bounds.
  std::vector<Fit> fits() const;

  void place(const StepContext& s) override;
  void start(StepContext& s) override;
  void step(StepContext& s) override;
  void state(StateList& list) override;
  bool has_converged() const override;

 private:
  class FoldSolvers;

  IndexRange periods_of(Index fold) const;
  View<double> record_of(Index fold);
  void advance(Index fold);

  const Returns history_;
  const Rules rules_;
  /// A fold's record has its outcome, limit and step, its weights and the safest weights, and then
  /// the state of its solvers.
  const Index record_size_;
  IndexRange own_;
  Vector<double> records_;
  std::unique_ptr<FoldSolvers> current_;
  /// The outcomes, the limits and the weights of all folds, which every rank has.
  Sums<double> sums_;
  Vector<double> outcomes_, limits_, weights_;
};

}  // namespace nestgrad
