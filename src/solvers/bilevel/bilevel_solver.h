#pragma once

#include "math/wide.h"
#include "solvers/bilevel/lazy_rows.h"
#include "solvers/solver.h"
#include "solvers/step/descent.h"
#include "solvers/step/means.h"
#include "solvers/step/sums.h"

namespace nestgrad {

struct BilevelOptions {
  Schedule alpha = 0.01;
  Schedule beta = 0.1;
  Index batch = 100;
  StepScaling scaling = StepScaling::kNone;
  /// Not an option: whether the method changes hf by `track_x` alone.
  bool tracks_x = true;

  void declare(Options& option);
};

// The keys that several solvers have, each with one meaning.
void declare_lambda(Options& option, Schedule& lambda);
void declare_eta(Options& option, Schedule& eta);
void declare_inner_steps(Options& option, Index& steps);

/// What all the bilevel methods have in common: x and y, the point before, the directions hf and hg
/// in which they move, their start, and the move of x. An x with an entry for each lower row moves
/// lazily if its steps are linear; x, x_old and hf then lag, except where `draw_lower` has drawn.
template <class T>
struct BilevelState {
  BilevelState(BilevelProblem<T>& problem, BilevelOptions options);

  void start(StepContext& s);
  /// old = new, for both variables or for x alone.
  void remember() { remember_x(), wide(y_old) = y; }
  void remember_x();

  Sampler lower_rows(std::string name, Index size) const {
    return {std::move(name), layout.lower_rows, size, layout.chunk};
  }
  Sampler upper_rows(std::string name, Index size) const {
    return {std::move(name), layout.upper_rows, size, layout.chunk};
  }
  /// This rank's part of a minibatch of lower rows.
  Batch draw_lower(StepContext& s, Sampler& rows);
  /// The sizes of the sums of derivatives in x: of g on such a minibatch, and of f.
  Index lower_x_size(const Sampler& lower) const {
    return layout.x_per_lower_row ? std::ssize(lower.rows) : x.size();
  }
  Index upper_x_size() const { return layout.x_per_lower_row ? 0 : x.size(); }

  /// Collective: hg = grad_y g(new) + keep (hg - grad_y g(old)), current wherever updates are made.
  void track_lower(StepContext& s, Sampler& rows, T keep);
  /// hf = keep hf + of_f + weight of_g, for such sums. It may overwrite `of_g`.
  void track_x(StepContext& s, T keep, ConstView<T> of_f, Sampler& lower, T weight, View<T> of_g);
  /// Belongs inside an update: y -= beta hg.
  void move_y(const StepContext& s) { wide(y) -= static_cast<T>(options.beta(s.t)) * hg; }
  /// Collective: x = P_X(x - alpha hf).
  void move_x(StepContext& s);

  /// Brings x, x_old and hf up to date.
  void refresh() const {
    if (lazy) lazy->refresh_all();
  }
  void state(StateList& list);

  BilevelProblem<T>& problem;
  const BilevelLayout& layout;
  const BilevelOptions options;
  Vector<T> x, x_old, hf, y, y_old, hg;
  const std::unique_ptr<LazyRows<T>> lazy;

 private:
  Sums<T> lower_sums_;
  Descent<T> descent_;
};

/// A solver whose state is that, unless it adds more.
template <class T>
class BilevelSolver : public Solver<T> {
 public:
  BilevelSolver(BilevelProblem<T>& problem, const BilevelOptions& options) : b(problem, options) {}

  void start(StepContext& s) override { b.start(s); }
  void state(StateList& list) override { b.state(list); }
  Metrics measure(StepContext& /*s*/) override {
    b.refresh();
    return {{"hypergradient_norm", b.hf.norm()}, {"lower_gradient_norm", b.hg.norm()}};
  }
  Answer<T> answer() const override {
    b.refresh();
    return {b.x, b.y};
  }
  LazyRows<T>* lazy_x() override { return b.lazy.get(); }

 protected:
  BilevelState<T> b;
};

extern template struct BilevelState<float>;
extern template struct BilevelState<double>;

}  // namespace nestgrad
