#include "solvers/compositional/coda_step.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {
namespace {

///   draw M;   z = g(new; M) + (1 - beta) (z - g(old; M))
///   draw B;   x+ = P_X(x - eta_x (Gx + grad h(x) + alpha x + prox (x - x_k)))
///             y+ = P_Y(y + eta_y (Gy - grad r(y)           - prox (y - y_k)))
template <class T>
class CodaStep final : public Solver<T> {
 public:
  CodaStep(CompositionalProblem<T>& problem, const CodaOptions& options, CodaTerms terms)
      : c_(problem, options), terms_(std::move(terms)) {}

  void place(const StepContext& s) override { c_.place(s); }

  void start(StepContext& s) override {
    c_.start(s);
    move_anchor();
  }

  void step(StepContext& s) override {
    const T alpha = terms_.alpha(s.t), prox = terms_.stages.prox;
    Vector<T>&x = c_.x, &y = c_.y, &z = c_.z;
    View<T> gx = c_.gradient_sums[0], gy = c_.gradient_sums[1];

    c_.track_inner(s, m_);
    s.all_reduce_mean(c_.gradient_sums, [&] {
      mean_chain(s, c_.problem, {s, b_}, z, {1, x, y}, {gx, gy});
    });
    std::copy_n(x.data(), x.size(), c_.x_old.data());
    c_.y_old = y;
    s.apply_update({{"x", x}, {"y", y}}, [&] {
      if (alpha != 0) gx += alpha * x;
      if (prox != 0) gy -= prox * (y - y_anchor_);
      c_.descend(s, gx, prox, x_anchor_);
      c_.ascend(s, gy);
    });
    if (terms_.stages.ends_at(s.t)) move_anchor();
  }

  void state(StateList& list) override {
    c_.state(list);
    if (terms_.stages.prox != 0) list("x_anchor", x_anchor_), list("y_anchor", y_anchor_);
  }

  Metrics measure(StepContext& s) override { return c_.stationarity(s); }
  Answer<T> answer() const override { return c_.answer(); }

  double sampling_weight(Index steps) const override {
    const Index stage = terms_.stages.steps;
    if (stage == 0) return Solver<T>::sampling_weight(steps);
    const Index k = steps / stage;
    return steps % stage == 0 ? std::pow(k + 1, terms_.anchor_power) : 0;
  }

 private:
  void move_anchor() {
    if (terms_.stages.prox == 0) return;
    x_anchor_ = c_.x;
    y_anchor_ = c_.y;
  }

  CodaState<T> c_;
  const CodaTerms terms_;
  Sampler m_ = sampler_for(c_.layout, "M", c_.layout.inner_rows, c_.options.inner_batch);
  PairedSampler b_{"B", c_.layout, c_.options.batch};
  Vector<T> x_anchor_ = c_.x.head(terms_.stages.prox != 0 ? c_.x.size() : 0), y_anchor_ = c_.y;
};

}  // namespace

template <class T>
SolverFactory<T, CompositionalProblem> coda_step(const CodaOptions& options,
                                                 const CodaTerms& terms) {
  return [=](CompositionalProblem<T>& problem) {
    return std::make_unique<CodaStep<T>>(problem, options, terms);
  };
}

template SolverFactory<float, CompositionalProblem> coda_step(const CodaOptions&, const CodaTerms&);
template SolverFactory<double, CompositionalProblem> coda_step(const CodaOptions&,
                                                               const CodaTerms&);

}  // namespace nestgrad
