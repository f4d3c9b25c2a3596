// NSTORM (Liu, Pan, Duan, Li, Li and Qu, 2024): g, its Jacobian and f's derivatives are each
// tracked.
//
//   z = track(z, g, beta)        J = P_ball(track(J, J_g, beta))
//   (fz, fx, fy) = track of f's partials, with the weight eta, from (z_old, x_old, y_old) to (z, x,
//   y) x+ = P_X(x - eta_x (fx + J' fz + grad h))        y+ = P_Y(y + eta_y (fy - grad r))
//
// A constant Jacobian commutes with tracking, so then fx takes in J' fz, and no J is stored.

#include <fmt/core.h>

#include "nestgrad/core/error.h"
#include "solvers/compositional/compositional_solver.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct NstormOptions {
  CodaOptions coda = {};
  Schedule eta = 0.5;
  double radius = 1000;

  void declare(Options& option) {
    coda.declare(option);
    declare_gradient_weight(option, eta);
    option("solver.radius", radius, kPositive, "The bound on the Frobenius norm of g's Jacobian");
  }
};

/// The rows of J that must be stored.
Index stored_rows(const CompositionalLayout& layout) {
  constexpr double kMostEntries = 1 << 24;
  if (layout.jacobian_is_constant) return 0;
  const double entries = 1.0 * layout.z_size * layout.x_set.size();
  if (layout.blocks == 0 && entries <= kMostEntries) return layout.z_size;
  throw InputError(fmt::format(
      "nstorm stores g's Jacobian, which it cannot {}; use coda-primal-plus, or a Jacobian that is "
      "constant, as with problem.pullback = \"first-order\"",
      layout.blocks > 0 ? "for each task" : fmt::format("with {:.2g} entries", entries)));
}

template <class T>
class Nstorm final : public Solver<T> {
 public:
  Nstorm(CompositionalProblem<T>& problem, const NstormOptions& options)
      : rows_(stored_rows(problem.layout())), c_(problem, options.coda), options_(options) {}

  void place(const StepContext& s) override {
    c_.place(s);
    z_old_ = c_.z;
  }
  void start(StepContext& s) override {
    c_.start(s);
    for (Vector<T>* vector : {&jacobian_, &fz_, &fx_, &fy_}) vector->setZero();
  }

  void step(StepContext& s) override {
    const T keep = s.t == 0 ? 0 : 1 - options_.eta(s.t);
    Vector<T>&x = c_.x, &y = c_.y;
    View<T> dz = partials_[0], dx = partials_[1], dy = partials_[2];

    z_old_ = c_.z;
    c_.track_inner(s, inner_);
    if (rows_ > 0) track_jacobian(s);
    s.all_reduce_mean(partials_, [&] { add_partials(s, keep); });
    c_.x_old = x, c_.y_old = y;
    s.apply_update({{"x", x}, {"y", y}}, [&] {
      fz_ = keep * fz_ + dz, fx_ = keep * fx_ + dx, fy_ = keep * fy_ + dy;
      dx = fx_;
      for (Index k = 0; k < rows_; ++k) dx += fz_[k] * jacobian_.segment(k * x.size(), x.size());
      c_.descend(s, dx, 0, x);
      c_.ascend(s, dy = fy_);
    });
  }

  void state(StateList& list) override {
    c_.state(list);
    list("J", jacobian_), list("fz", fz_), list("fx", fx_), list("fy", fy_);
  }
  Metrics measure(StepContext& s) override { return c_.stationarity(s); }
  Answer<T> answer() const override { return c_.answer(); }

 private:
  /// Row k is the pullback of the k-th unit vector.
  void track_jacobian(StepContext& s) {
    const T keep = s.t == 0 ? 0 : 1 - c_.options.beta(s.t);
    const Index size = c_.x.size();
    s.all_reduce_mean(change_, [&] {
      const Batch batch = s.draw(pairs_.xi);
      for (Index k = 0; k < rows_; ++k) {
        unit_.setUnit(k);
        std::array<Point<T>, 2> points{{{1, c_.x, c_.y}, {-keep, c_.x_old, c_.y_old}}};
        add_means<Point<T>>(s, batch, points, [&](auto both) {
          for (const Point<T>& at : both)
            c_.problem.pullback(batch, at, unit_, {.x = change_[0].segment(k * size, size)});
        });
      }
    });
    s.apply_update({}, [&] { ball_.project(jacobian_ = keep * jacobian_ + change_[0]); });
  }

  void add_partials(StepContext& s, T keep) {
    const Gradient<T> sum{partials_[1], partials_[2]};
    const PairedBatch pairs = rows_ > 0 ? PairedBatch(s.draw(pairs_.zeta)) : PairedBatch(s, pairs_);
    const auto add = [&](const Vector<T>& z, Point<T> point) {
      if (rows_ == 0) return mean_chain(s, c_.problem, pairs, z, point, sum);
      add_means<Point<T>>(s, pairs.zeta, {&point, 1}, [&](auto at) {
        c_.problem.outer(pairs.zeta, z, at[0], partials_[0], sum);
      });
    };
    add(c_.z, {1, c_.x, c_.y});
    if (keep != 0) add(z_old_, {-keep, c_.x_old, c_.y_old});
  }

  const Index rows_;
  CodaState<T> c_;
  const NstormOptions options_;
  Sampler inner_ = sampler_for(c_.layout, "M", c_.layout.inner_rows, c_.options.inner_batch);
  PairedSampler pairs_{"B", c_.layout, c_.options.batch};
  Vector<T> jacobian_ = Vector<T>::Zero(rows_ * c_.x.size()), z_old_;
  Vector<T> fz_ = Vector<T>::Zero(rows_), fx_ = c_.x, fy_ = c_.y, unit_ = fz_;
  const Set ball_ = rows_ > 0 ? Set::ball(jacobian_.size(), options_.radius) : Set();
  Sums<T> change_{jacobian_.size()}, partials_{rows_, c_.x.size(), c_.y.size()};
};

}  // namespace

template <class T>
SolverFactory<T, CompositionalProblem> nstorm(Options& option) {
  return factory_of<Nstorm, T, CompositionalProblem>(read_options<NstormOptions>(option));
}

template SolverFactory<float, CompositionalProblem> nstorm(Options&);
template SolverFactory<double, CompositionalProblem> nstorm(Options&);

}  // namespace nestgrad
