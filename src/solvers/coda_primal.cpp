// CODA-Primal (Deng, Qiao and Mahdavi): descent and ascent with a tracked inner function.
//
//   draw M;   z = g(new; M) + (1 - beta) (z - g(old; M))
//   draw B;   x+ = P_X(x - eta_x (Gx + grad h(x)))
//             y+ = P_Y(y + eta_y (Gy - grad r(y)))

#include <cmath>

#include "solvers/means.h"
#include "solvers/methods.h"
#include "solvers/sums.h"

namespace nestgrad {
namespace {

struct CodaOptions {
  Schedule eta_x = 0.01;
  Schedule eta_y = 0.1;
  Schedule beta = 0.5;
  Index batch = 128;
  Index inner_batch = 128;
  Index large_batch = 1024;

  void declare(Options& option) {
    option("solver.eta_x", eta_x, kPositive, "The step size of x");
    option("solver.eta_y", eta_y, kPositive, "The step size of y");
    option("solver.beta", beta, kWeight, "The weight of the new batch in z; 1 is plain");
    option("solver.batch", batch, kBatchSize, "Rows for the gradient (B), over all ranks");
    inner_batch = batch;
    option("solver.inner_batch", inner_batch, kBatchSize, "Rows for the inner function (M)");
    option("solver.large_batch", large_batch, kBatchSize, "Rows for the first z");
  }
};

template <class T>
class CodaPrimal final : public Solver<T> {
 public:
  CodaPrimal(CompositionalProblem<T>& problem, CodaOptions options)
      : problem_(problem), options_(std::move(options)) {}

  void start(Step& s) override {
    s.update({{"x", x_}, {"y", y_}}, [&] {
      problem_.initialize(x_.setZero(), y_.setZero());
      layout_.x_set.project(x_);
      layout_.y_set.project(y_);
    });
    x_old_ = x_;
    y_old_ = y_;
    s.average(inner_, [&] { mean_inner(s, problem_, s.draw(first_), {{1, x_, y_}}, inner_[0]); });
    s.update({{"z", z_}}, [&] { z_ = inner_[0]; });
  }

  void step(Step& s) override {
    const T keep = 1 - options_.beta(s.t);
    View<T> dz = inner_[0], gx = gradient_[0], gy = gradient_[1];

    s.average(inner_, [&] {
      mean_inner(s, problem_, s.draw(m_), {{1, x_, y_}, {-keep, x_old_, y_old_}}, dz);
    });
    s.update({{"z", z_}}, [&] { z_ = keep * z_ + dz; });

    s.average(gradient_, [&] { mean_chain(s, problem_, {s, b_}, z_, {1, x_, y_}, {gx, gy}); });
    x_old_ = x_;
    y_old_ = y_;
    s.update({{"x", x_}, {"y", y_}}, [&] {
      problem_.add_h_gradient(x_, gx);
      problem_.add_r_gradient(y_, gy *= -1);
      x_ -= static_cast<T>(options_.eta_x(s.t)) * gx;
      y_ -= static_cast<T>(options_.eta_y(s.t)) * gy;
      layout_.x_set.project(x_);
      layout_.y_set.project(y_);
    });
  }

  void state(State& list) override {
    list("x", x_), list("x_old", x_old_), list("y", y_), list("y_old", y_old_), list("z", z_);
  }

  Answer<T> answer() const override { return {x_, y_, z_}; }

 private:
  CompositionalProblem<T>& problem_;
  const CodaOptions options_;
  const CompositionalLayout& layout_ = problem_.layout();

  Minibatch first_{"first", layout_.inner_rows, options_.large_batch};
  Minibatch m_{"M", layout_.inner_rows, options_.inner_batch};
  PairedMinibatch b_{"B", layout_, options_.batch};
  Sums<T> inner_{layout_.z_size};
  Sums<T> gradient_{layout_.x_set.size(), layout_.y_set.size()};

  Vector<T> x_ = Vector<T>::Zero(layout_.x_set.size()), x_old_ = x_;
  Vector<T> y_ = Vector<T>::Zero(layout_.y_set.size()), y_old_ = y_;
  Vector<T> z_ = Vector<T>::Zero(layout_.z_size);
};

}  // namespace

template <class T>
SolverFactory<T, CompositionalProblem> coda_primal(Options& option) {
  return [options = read_options<CodaOptions>(option)](CompositionalProblem<T>& problem) {
    return std::make_unique<CodaPrimal<T>>(problem, options);
  };
}

template SolverFactory<float, CompositionalProblem> coda_primal(Options&);
template SolverFactory<double, CompositionalProblem> coda_primal(Options&);

}  // namespace nestgrad
