#include "solvers/bilevel_tracking.h"

#include "solvers/means.h"
#include "solvers/sums.h"

namespace nestgrad {
namespace {

/// With track(d, G) = G(new) + (1 - eta) (d - G(old)) on one batch:
///
///   hg = track(hg, grad_y g)          y+ = y - beta hg
///   hR = track(hR, Hv - grad_y f)     v+ = P_ball(v - lambda hR)
///   hf = track(hf, grad_x f - Jv)     x+ = P_X(x - alpha hf)
template <class T>
class BilevelTracking final : public Solver<T> {
 public:
  BilevelTracking(BilevelProblem<T>& problem, TrackingOptions options, Curvature<T> curvature)
      : problem_(problem), options_(std::move(options)), curvature_(std::move(curvature)) {}

  void start(Step& s) override {
    for (Vector<T>* vector : {&x_, &y_, &v_, &hf_, &hg_, &hr_}) vector->setZero();
    projections_ = 0;
    descent_.reset();
    s.update({{"x", x_}, {"y", y_}}, [&] {
      problem_.initialize(x_, y_);
      layout_.x_set.project(x_);
    });
    remember();
  }

  void step(Step& s) override {
    const T keep = s.t == 0 ? 0 : 1 - options_.eta(s.t);
    const bool shared = options_.batches == TrackingOptions::Batches::kShared;
    View<T> dg = sums_[0], dr = sums_[1], minus_df = sums_[2];

    s.average(sums_, [&] {
      const Batch zeta = s.draw(zeta_);
      mean_lower(s, problem_, zeta, {{1, x_, y_}, {-keep, x_old_, y_old_}}, {.y = dg});
      if (shared) {
        add_residuals(s, zeta, psi_upper_, keep, {minus_df, dr});
      } else {
        add_residuals(s, s.draw(psi_lower_), psi_upper_, keep, {.y = dr});
        add_residuals(s, s.draw(xi_lower_), xi_upper_, keep, {.x = minus_df});
      }
    });

    remember();
    s.update({{"y", y_}, {"v", v_}, {"x", x_}}, [&] {
      hg_ = keep * hg_ + dg;
      hr_ = keep * hr_ + dr;
      hf_ *= keep;
      if (layout_.x_per_lower_row) {
        Index slot = 0;
        for (const Index row : s.all_rows(shared ? zeta_ : xi_lower_)) hf_[row] -= minus_df[slot++];
      } else {
        hf_ -= minus_df;
      }

      y_ -= static_cast<T>(options_.beta(s.t)) * hg_;
      v_ -= static_cast<T>(options_.lambda(s.t)) * hr_;
      descent_.move(s.t, options_.alpha(s.t), hf_, x_);
      if (!(v_.norm() <= options_.radius)) {
        ball_.project(v_);
        ++projections_;
      }
      layout_.x_set.project(x_);
    });
  }

  void state(State& list) override {
    list("x", x_), list("x_old", x_old_), list("hf", hf_);
    list("y", y_), list("y_old", y_old_), list("hg", hg_);
    list("v", v_), list("v_old", v_old_), list("hR", hr_);
    list("projections", projections_);
    descent_.state(list);
  }

  Metrics measure(Step& s) override {
    return {{"v_norm", v_.norm()},
            {"v_residual", hr_.norm()},
            {"v_projected_share", static_cast<double>(projections_) / std::max<Index>(s.t, 1)}};
  }

  Answer<T> answer() const override { return {x_, y_}; }

 private:
  /// Adds the tracked change of (Jv - grad_x f, Hv - grad_y f).
  void add_residuals(Step& s, const Batch& lower, Minibatch& upper, T keep,
                     const Gradient<T>& sum) {
    curvature_(s, lower, {1, x_, y_, v_}, {-keep, x_old_, y_old_, v_old_}, sum);
    const Gradient<T> of_f = layout_.x_per_lower_row ? Gradient<T>{.y = sum.y} : sum;
    if (!of_f.wants_x() && !of_f.wants_y()) return;
    mean_upper(s, problem_, s.draw(upper), {{-1, x_, y_}, {keep, x_old_, y_old_}}, of_f);
  }

  void remember() {
    x_old_ = x_;
    y_old_ = y_;
    v_old_ = v_;
  }

  BilevelProblem<T>& problem_;
  const TrackingOptions options_;
  const Curvature<T> curvature_;
  const BilevelLayout& layout_ = problem_.layout();
  const Set ball_ = Set::ball(layout_.y_size, options_.radius);

  Minibatch zeta_{"zeta", layout_.lower_rows, options_.batch, layout_.chunk};
  Minibatch psi_lower_{"psi_lower", layout_.lower_rows, options_.batch, layout_.chunk};
  Minibatch psi_upper_{"psi_upper", layout_.upper_rows, options_.batch, layout_.chunk};
  Minibatch xi_lower_{"xi_lower", layout_.lower_rows, options_.batch, layout_.chunk};
  Minibatch xi_upper_{"xi_upper", layout_.upper_rows, options_.batch, layout_.chunk};
  Sums<T> sums_{layout_.y_size, layout_.y_size,
                layout_.x_per_lower_row ? options_.batch : layout_.x_set.size()};

  Vector<T> x_ = Vector<T>::Zero(layout_.x_set.size()), x_old_ = x_, hf_ = x_;
  Vector<T> y_ = Vector<T>::Zero(layout_.y_size), y_old_ = y_, hg_ = y_;
  Vector<T> v_ = y_, v_old_ = y_, hr_ = y_;
  Index projections_ = 0;
  Descent<T> descent_{options_.scaling, layout_.x_set};
};

}  // namespace

void TrackingOptions::declare(Options& option) {
  option("solver.alpha", alpha, kNonNegative, "The step size of the upper variable x");
  declare_scaling(option, "solver", scaling);
  option("solver.beta", beta, kPositive, "The step size of the lower variable y");
  option("solver.lambda", lambda, kPositive, "The step size of v, which tracks H^-1 grad_y f");
  option("solver.eta", eta, kWeight, "The weight of the new batch in each estimate; 1 is plain");
  option("solver.radius", radius, kPositive, "The bound on the length of v");
  option("solver.batch", batch, kBatchSize, "Rows in each minibatch, over all ranks");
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
