#include "solvers/bilevel/bilevel_tracking.h"

namespace nestgrad {
namespace {

/// With track(d, G) = G(new) + (1 - eta) (d - G(old)) on one batch:
///
///   hg = track(hg, grad_y g)          y+ = y - beta hg
///   hR = track(hR, Hv - grad_y f)     v+ = P_ball(v - lambda hR)
///   hf = track(hf, grad_x f - Jv)     x+ = P_X(x - alpha hf)
template <class T>
class BilevelTracking final : public BilevelSolver<T> {
  using BilevelSolver<T>::b;

 public:
  BilevelTracking(BilevelProblem<T>& problem, TrackingOptions options, Curvature<T> curvature)
      : BilevelSolver<T>(problem, options.common),
        options_(std::move(options)),
        curvature_(std::move(curvature)) {}

  void start(StepContext& s) override {
    for (Vector<T>* vector : {&v_, &v_old_, &hr_}) vector->setZero();
    projections_ = 0;
    b.start(s);
  }

  void step(StepContext& s) override {
    const T keep = s.t == 0 ? 0 : 1 - options_.eta(s.t);
    const bool shared = options_.batches == TrackingOptions::Batches::kShared;
    View<T> dg = sums_[0], dr = sums_[1], minus_df = sums_[2];

    s.all_reduce_mean(sums_, [&] {
      const Batch zeta = b.draw_lower(s, zeta_);
      mean_lower(s, b.problem, zeta, {{1, b.x, b.y}, {-keep, b.x_old, b.y_old}}, {.y = dg});
      if (shared) {
        add_residuals(s, zeta, psi_upper_, keep, {minus_df, dr});
      } else {
        add_residuals(s, b.draw_lower(s, psi_lower_), psi_upper_, keep, {.y = dr});
        add_residuals(s, b.draw_lower(s, xi_lower_), xi_upper_, keep, {.x = minus_df});
      }
    });

    b.remember();
    wide(v_old_) = v_;
    s.apply_update({{"y", b.y}, {"v", v_}}, [&] {
      wide(b.hg) = keep * b.hg + dg;
      wide(hr_) = keep * hr_ + dr;
      b.move_y(s);
      wide(v_) -= static_cast<T>(options_.lambda(s.t)) * hr_;
      if (!(norm(v_) <= options_.radius)) {
        ball_.project(v_);
        ++projections_;
      }
    });
    b.track_x(s, keep, empty_view<T>(), shared ? zeta_ : xi_lower_, -1, minus_df);
    b.move_x(s);
  }

  void state(StateList& list) override {
    b.state(list);
    list("v", v_), list("v_old", v_old_), list("hR", hr_), list("projections", projections_);
  }

  Metrics measure(StepContext& s) override {
    return {{"v_norm", v_.norm()},
            {"v_residual", hr_.norm()},
            {"v_projected_share", static_cast<double>(projections_) / std::max<Index>(s.t, 1)}};
  }

 private:
  /// Adds the tracked change of (Jv - grad_x f, Hv - grad_y f).
  void add_residuals(StepContext& s, const Batch& lower, Sampler& upper, T keep,
                     const Gradient<T>& sum) {
    curvature_(s, lower, {1, b.x, b.y, v_}, {-keep, b.x_old, b.y_old, v_old_}, sum);
    const Gradient<T> of_f = b.layout.x_per_lower_row ? Gradient<T>{.y = sum.y} : sum;
    if (!of_f.wants_x() && !of_f.wants_y()) return;
    mean_upper(s, b.problem, s.draw(upper), {{-1, b.x, b.y}, {keep, b.x_old, b.y_old}}, of_f);
  }

  const TrackingOptions options_;
  const Curvature<T> curvature_;
  const Set ball_ = Set::ball(b.y.size(), options_.radius);

  Sampler zeta_ = b.lower_rows("zeta", b.options.batch);
  Sampler psi_lower_ = b.lower_rows("psi_lower", b.options.batch);
  Sampler psi_upper_ = b.upper_rows("psi_upper", b.options.batch);
  Sampler xi_lower_ = b.lower_rows("xi_lower", b.options.batch);
  Sampler xi_upper_ = b.upper_rows("xi_upper", b.options.batch);
  Sums<T> sums_{b.y.size(), b.y.size(), b.lower_x_size(zeta_)};

  Vector<T> v_ = b.y, v_old_ = v_, hr_ = v_;
  Index projections_ = 0;
};

}  // namespace

void TrackingOptions::declare(Options& option) {
  common.declare(option);
  declare_lambda(option, lambda);
  declare_eta(option, eta);
  option("solver.radius", radius, kPositive, "The bound on the length of v");
  option("solver.batches", batches, {"separate", "shared"},
         "Each estimate draws its own minibatches, or one of each level serves all three");
}

template <class T>
std::unique_ptr<Solver<T>> make_bilevel_tracking(BilevelProblem<T>& problem,
                                                 const TrackingOptions& options,
                                                 Curvature<T> curvature) {
  return std::make_unique<BilevelTracking<T>>(problem, options, std::move(curvature));
}

template std::unique_ptr<Solver<float>> make_bilevel_tracking(BilevelProblem<float>&,
                                                              const TrackingOptions&,
                                                              Curvature<float>);
template std::unique_ptr<Solver<double>> make_bilevel_tracking(BilevelProblem<double>&,
                                                               const TrackingOptions&,
                                                               Curvature<double>);

}  // namespace nestgrad
