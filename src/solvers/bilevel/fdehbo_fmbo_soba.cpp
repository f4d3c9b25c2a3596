// FdeHBO and FMBO (Yang, Xiao and Ji, 2023), and SOBA (Dagreou, Ablin, Vaiter and Moreau, 2022).
// A third variable v approaches H^-1 grad_y f, so that grad_x f - Jv approaches the hypergradient.
//
//   hg = track(hg, grad_y g)          y+ = y - beta hg
//   hR = track(hR, Hv - grad_y f)     v+ = P_ball(v - lambda hR)
//   hf = track(hf, grad_x f - Jv)     x+ = P_X(x - alpha hf)
//
// FdeHBO takes Hv and Jv from a finite difference of gradients, and FMBO takes the exact products.
// SOBA is FMBO with eta = 1, shared minibatches and no bound on v.

#include "nestgrad/core/error.h"
#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/bilevel/curvature.h"

namespace nestgrad {
namespace {

struct FdehboOptions {
  enum class Batches { kSeparate, kShared };
  /// Where Hv and Jv come from.
  enum class Products { kDifference, kExact, kExactIfAvailable };

  Products products = Products::kDifference;
  BilevelOptions common = {};
  Schedule lambda = 0.05;
  Schedule eta = 0.9;
  double radius = 100;
  Batches batches = Batches::kSeparate;
  DifferenceOptions difference = {};

  void declare(Options& option) {
    common.declare(option);
    declare_lambda(option, lambda);
    declare_eta(option, eta);
    option("solver.radius", radius, kPositive, "The bound on the length of v");
    option("solver.batches", batches, {"separate", "shared"},
           "Each estimate draws its own minibatches, or all three share one of each level");
    if (products == Products::kDifference) difference.declare(option);
  }
};

template <class T>
Curvature<T> curvature_for(BilevelProblem<T>& problem, const FdehboOptions& options) {
  using enum FdehboOptions::Products;
  if (options.products == kDifference) return central_difference(problem, options.difference);
  if (options.products == kExact && !problem.layout().has_curvature) {
    throw InputError("fmbo needs second derivatives, which this problem lacks; use fdehbo");
  }
  return best_curvature(problem);
}

template <class T>
class Fdehbo final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::problem, Base::x, Base::y, Base::hg, Base::draw_lower, Base::descend_y;

 public:
  Fdehbo(BilevelProblem<T>& posed, const FdehboOptions& options)
      : Base(posed, options.common), options_(options) {}

  void start(StepContext& s) override {
    Base::start(s);
    v_.now.setZero();
    v_.remember();
    hr_.reset();
    projections_ = 0;
  }

  void step(StepContext& s) override {
    const auto momentum = Momentum<T>::at_step(s.t, options_.eta);
    const bool shared = options_.batches == FdehboOptions::Batches::kShared;
    View<T> hg_change = sums_[0], hr_change = sums_[1], minus_hf_change = sums_[2];

    // All three estimates are taken at the same (x, y, v), so they need only one reduction.
    s.all_reduce_mean(sums_, [&] {
      const Batch zeta = draw_lower(s, zeta_);
      mean_lower(s, problem, zeta, momentum.at(x, y), {.y = hg_change});
      if (shared) {
        mean_residuals(s, momentum, zeta, psi_upper_, {minus_hf_change, hr_change});
      } else {
        mean_residuals(s, momentum, draw_lower(s, psi_lower_), psi_upper_, {.y = hr_change});
        mean_residuals(s, momentum, draw_lower(s, xi_lower_), xi_upper_, {.x = minus_hf_change});
      }
    });
    x.remember();
    y.remember();
    v_.remember();

    // hg = track(hg, grad_y g);   y+ = y - beta hg
    s.apply_update({}, [&] { hg.track(momentum, hg_change); });
    descend_y(s);

    // hR = track(hR, Hv - grad_y f);   v+ = P_ball(v - lambda hR)
    s.apply_update({v_}, [&] {
      hr_.track(momentum, hr_change);
      wide(v_.now) -= static_cast<T>(options_.lambda(s.t)) * hr_.value;
      project_v();
    });

    // hf = track(hf, grad_x f - Jv);   x+ = P_X(x - alpha hf)
    x.track_hf(s, momentum, empty_view<T>(), -1, minus_hf_change, shared ? zeta_ : xi_lower_);
    x.descend(s);
  }

  bool keeps_vectors_on_device() const override { return true; }

  void state(StateList& list) override {
    Base::state(list);
    v_.state(list);
    hr_.state(list);
    list("projections", projections_);
  }

  Metrics measure(StepContext& s) override {
    return {{"v_norm", v_.now.norm()},
            {"v_residual", hr_.value.norm()},
            {"v_projected_share", static_cast<double>(projections_) / std::max<Index>(s.t, 1)}};
  }

 private:
  /// Adds Jv - grad_x f to `sum.x` and Hv - grad_y f to `sum.y`, at the points of the momentum. The
  /// first is minus the hypergradient, because that sign lets one oracle pass compute both.
  void mean_residuals(StepContext& s, Momentum<T> momentum, const Batch& lower, Sampler& upper,
                      const Gradient<T>& sum) {
    curvature_(s, lower, momentum.at(x, y, v_), sum);
    const Gradient<T> f_sum = x.f_sum_size() == 0 ? Gradient<T>{.y = sum.y} : sum;
    if (!f_sum.wants_x() && !f_sum.wants_y()) return;
    mean_upper(s, problem, s.draw(upper), negated(momentum.at(x, y)), f_sum);
  }

  void project_v() {
    if (norm(v_.now) <= options_.radius) return;
    ball_.project(v_.now);
    ++projections_;
  }

  const FdehboOptions options_;
  const Curvature<T> curvature_ = curvature_for(problem, options_);
  const Set ball_ = Set::ball(y.size(), options_.radius);

  // The minibatches have the paper's names: zeta is for hg, psi for hR, and xi for hf.
  Sampler zeta_ = Base::lower_sampler("zeta");
  Sampler psi_lower_ = Base::lower_sampler("psi_lower");
  Sampler psi_upper_ = Base::upper_sampler("psi_upper");
  Sampler xi_lower_ = Base::lower_sampler("xi_lower");
  Sampler xi_upper_ = Base::upper_sampler("xi_upper");
  Sums<T> sums_{y.size(), y.size(), x.g_sum_size(zeta_)};

  Iterate<T> v_{"v", y.size()};
  MomentumEstimator<T> hr_{"hR", y.size()};
  /// The number of steps in which v left the ball.
  Index projections_ = 0;
};

}  // namespace

SolverFactories read_fdehbo(Options& option) {
  return factories_of<Fdehbo>(read_options<FdehboOptions>(option));
}

SolverFactories read_fmbo(Options& option) {
  FdehboOptions options{.products = FdehboOptions::Products::kExact};
  options.declare(option);
  return factories_of<Fdehbo>(options);
}

SolverFactories read_soba(Options& option) {
  FdehboOptions options{.products = FdehboOptions::Products::kExactIfAvailable,
                        .eta = 1,
                        .radius = kUnbounded,
                        .batches = FdehboOptions::Batches::kShared};
  options.common.declare(option);
  declare_lambda(option, options.lambda);
  return factories_of<Fdehbo>(options);
}

}  // namespace nestgrad
