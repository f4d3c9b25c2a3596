#pragma once

#include <string>

#include "solvers/solver.h"
#include "solvers/step/descent.h"
#include "solvers/step/means.h"
#include "solvers/step/sums.h"

namespace nestgrad {

struct CodaOptions {
  Schedule eta_x = 0.01;
  Schedule eta_y = 0.1;
  Schedule beta = 0.5;
  Index batch = 128;
  Index inner_batch = 128;
  Index large_batch = 1024;
  StepScaling scaling = StepScaling::kNone;

  /// One that `tracks` nothing has no key for beta.
  void declare(Options& option, bool tracks = true);
};

void declare_gradient_weight(Options& option, Schedule& eta);

/// The term prox / 2 |. - anchor|^2, whose anchor moves at the end of each stage.
struct Stages {
  double prox = 0;
  /// 0 for one stage without end.
  Index steps = 0;

  /// The default prox lets a stage go about as far as it would without one.
  void declare(Options& option, const Range& lengths, double longest_step);
  bool ends_at(Index t) const { return steps > 0 && (t + 1) % steps == 0; }
};

/// What all the CODA methods have in common: their variables, their start, the move of x and the
/// measure of stationarity.
template <class T>
struct CodaState {
  CodaState(CompositionalProblem<T>& problem, const CodaOptions& options);

  /// Sizes z and `inner_sums`, which hold only this rank's blocks if z has blocks.
  void place(const StepContext& s);
  /// Sets the starting point, with old = new and z = g on a large minibatch.
  void start(StepContext& s);
  /// x = P_X(x - eta_x (gx + grad h(x) + prox (x - anchor))). It changes gx. The pull toward the
  /// anchor escapes any scaling, since `prox` is measured against the step size.
  void descend(const StepContext& s, View<T> gx, T prox, const Vector<T>& anchor);
  /// Moves y this share of the way to P_Y(y + eta_y (gy - grad r(y))). It changes gy.
  void ascend(const StepContext& s, View<T> gy, T share = 1);
  /// Collective: z = g(new) + (1 - beta) (z - g(old)), on one minibatch.
  void track_inner(StepContext& s, Sampler& rows);
  /// The length of a projected gradient step over its step size, on large minibatches.
  Metrics stationarity(StepContext& s);

  void state(StateList& list);
  /// For z, and for any vector that is laid out like it.
  void list_like_z(StateList& list, const std::string& name, Vector<T>& vector) const;
  Variable like_z(const char* name, Vector<T>& vector) const { return {name, vector, owns_z()}; }
  bool owns_z() const { return layout.blocks > 0; }
  Answer<T> answer() const { return {x, y, z.head(owns_z() ? 0 : z.size())}; }

  CompositionalProblem<T>& problem;
  const CompositionalLayout& layout;
  const CodaOptions options;
  Vector<T> x, x_old, y, y_old, z;
  /// Room for a step's means: of g, and of (Gx, Gy).
  Sums<T> inner_sums;
  Sums<T> gradient_sums;

 private:
  void estimate_inner(StepContext& s, Sampler& rows);

  Sampler first_, probe_;
  PairedSampler probe_pairs_;
  IndexRange blocks_;
  Descent<T> descent_;
};

extern template struct CodaState<float>;
extern template struct CodaState<double>;

}  // namespace nestgrad
