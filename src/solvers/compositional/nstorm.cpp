// NSTORM (Liu, Pan, Duan, Li, Li and Qu, 2024). It tracks g, the Jacobian of g, and the partial
// derivatives of f, each with an estimate of its own.
//
//   z = track(z, g)  and  J = P_ball(track(J, J_g)),  with the weight beta
//   (fz, fx, fy) = track((fz, fx, fy), f's partials),  with the weight eta
//   x+ = P_X(x - eta_x (fx + J' fz + grad h))        y+ = P_Y(y + eta_y (fy - grad r))
//
// If the Jacobian is constant, then J' fz can be tracked as a part of fx, and J is not stored.

#include <fmt/core.h>

#include "nestgrad/core/error.h"
#include "solvers/compositional/compositional_solver.h"

namespace nestgrad {
namespace {

struct NstormOptions {
  CompositionalOptions common = {};
  Schedule eta = 0.5;
  double radius = 1000;

  void declare(Options& option) {
    common.declare(option);
    declare_gradient_weight(option, eta);
    option("solver.radius", radius, kPositive, "The bound on the Frobenius norm of g's Jacobian");
  }
};

/// Returns the number of rows of J to store. Throws an InputError if J cannot be stored.
Index stored_jacobian_rows(const CompositionalLayout& layout) {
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
class Nstorm final : public CompositionalSolver<T> {
  using Base = CompositionalSolver<T>;
  using Base::problem, Base::layout, Base::common, Base::x, Base::y, Base::z;
  using Base::track_z, Base::at_now_and_old, Base::descend_x, Base::ascend_y;

 public:
  Nstorm(CompositionalProblem<T>& posed, const NstormOptions& options)
      : Base(posed, options.common), options_(options) {}

  void place(const StepContext& s) override {
    Base::place(s);
    z_old_ = z.value;
  }

  void start(StepContext& s) override {
    Base::start(s);
    for (MomentumEstimator<T>* estimate : {&jacobian_, &fz_, &fx_, &fy_}) estimate->reset();
  }

  void step(StepContext& s) override {
    const auto momentum = Momentum<T>::at_step(s.t, options_.eta);
    View<T> fz_change = f_sums_[0], fx_change = f_sums_[1], fy_change = f_sums_[2];

    // z = track(z, g)
    z_old_ = z.value;
    track_z(s, inner_);
    // J = P_ball(track(J, J_g))
    if (stores_jacobian()) track_jacobian(s);

    s.all_reduce_mean(f_sums_, [&] {
      mean_partials(s, momentum, fz_change, {fx_change, fy_change});
    });
    x.remember();
    y.remember();
    s.apply_update({x, y}, [&] {
      // (fz, fx, fy) = track((fz, fx, fy), f's partials)
      fz_.track(momentum, fz_change);
      fx_.track(momentum, fx_change);
      fy_.track(momentum, fy_change);
      // x+ = P_X(x - eta_x (fx + J' fz + grad h))
      View<T> gx = fx_change, gy = fy_change;  // The sums are free to be reused.
      gx = fx_.value;
      for (Index k = 0; k < jacobian_rows_; ++k) gx += fz_.value[k] * row_of(jacobian_.value, k);
      descend_x(s, gx);
      // y+ = P_Y(y + eta_y (fy - grad r))
      gy = fy_.value;
      ascend_y(s, gy);
    });
  }

  void state(StateList& list) override {
    Base::state(list);
    for (MomentumEstimator<T>* estimate : {&jacobian_, &fz_, &fx_, &fy_}) estimate->state(list);
  }

 private:
  bool stores_jacobian() const { return jacobian_rows_ > 0; }
  View<T> row_of(View<T> matrix, Index k) const { return matrix.segment(k * x.size(), x.size()); }

  /// Row k of the Jacobian is the pullback of the k-th unit vector.
  void track_jacobian(StepContext& s) {
    const auto momentum = Momentum<T>::at_step(s.t, common.beta);
    View<T> change = jacobian_sums_[0];
    s.all_reduce_mean(jacobian_sums_, [&] {
      const Batch batch = s.draw(pairs_.xi);
      for (Index k = 0; k < jacobian_rows_; ++k) {
        unit_vector_.setUnit(k);
        std::array<Point<T>, 2> points = momentum.at(x, y);
        add_means<Point<T>>(s, batch, points, [&](auto weighted) {
          for (const Point<T>& at : weighted) {
            problem.pullback(batch, at, unit_vector_, {.x = row_of(change, k)});
          }
        });
      }
    });
    s.apply_update({}, [&] {
      jacobian_.track(momentum, change);
      ball_.project(jacobian_.value);
    });
  }

  /// Adds f's partial derivatives at the points of the momentum. Without a stored Jacobian, the
  /// chain rule adds the contribution of df/dz to `sum` instead.
  void mean_partials(StepContext& s, Momentum<T> momentum, View<T> z_sum, const Gradient<T>& sum) {
    const PairedBatch pairs =
        stores_jacobian() ? PairedBatch(s.draw(pairs_.zeta)) : PairedBatch(s, pairs_);
    at_now_and_old(momentum, z_old_, [&](const Vector<T>& at_z, Point<T> point) {
      if (!stores_jacobian()) return mean_chain(s, problem, pairs, at_z, point, sum);
      add_means<Point<T>>(s, pairs.zeta, {&point, 1},
                          [&](auto at) { problem.outer(pairs.zeta, at_z, at[0], z_sum, sum); });
    });
  }

  const NstormOptions options_;
  const Index jacobian_rows_ = stored_jacobian_rows(layout);
  Sampler inner_ = sampler_for(layout, "M", layout.inner_rows, common.inner_batch);
  PairedSampler pairs_{"B", layout, common.batch};

  /// The matrix J, row by row.
  MomentumEstimator<T> jacobian_{"J", jacobian_rows_* x.size()};
  MomentumEstimator<T> fz_{"fz", jacobian_rows_};
  MomentumEstimator<T> fx_{"fx", x.size()};
  MomentumEstimator<T> fy_{"fy", y.size()};
  const Set ball_ = stores_jacobian() ? Set::ball(jacobian_.value.size(), options_.radius) : Set();

  Sums<T> jacobian_sums_{jacobian_.value.size()};
  Sums<T> f_sums_{jacobian_rows_, x.size(), y.size()};
  /// The value of z at the start of the step. It is not needed between steps.
  Vector<T> z_old_;
  Vector<T> unit_vector_ = Vector<T>::Zero(jacobian_rows_);
};

}  // namespace

SolverFactories read_nstorm(Options& option) {
  return factories_of<Nstorm>(read_options<NstormOptions>(option));
}

}  // namespace nestgrad
