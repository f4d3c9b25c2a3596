#include "solvers/output.h"

namespace nestgrad {
namespace {

template <class T>
class KeptOutput final : public Solver<T> {
 public:
  KeptOutput(std::unique_ptr<Solver<T>> solver, Output rule)
      : solver_(std::move(solver)), rule_(rule) {}

  void place(const Step& s) override { solver_->place(s); }

  void start(Step& s) override {
    solver_->start(s);
    s.update({}, [&] {
      move_toward_iterate(1);
      total_weight_ = solver_->sampling_weight(0);
    });
  }

  void step(Step& s) override {
    solver_->step(s);
    s.update({}, [&] {
      if (rule_ == Output::kAverage) {
        move_toward_iterate(4 / static_cast<T>(s.t + 4));
        return;
      }
      const double weight = solver_->sampling_weight(s.t + 1);
      total_weight_ += weight;
      if (total_weight_ == 0 || s.random("output").uniform() * total_weight_ < weight) {
        move_toward_iterate(1);
      }
    });
  }

  void state(State& list) override {
    solver_->state(list);
    list("output_x", x_), list("output_y", y_), list("output_z", z_);
    if (rule_ == Output::kSampled) list("output_weight", total_weight_);
  }

  Metrics measure(Step& s) override { return solver_->measure(s); }
  Answer<T> answer() const override { return {x_, y_, z_}; }

 private:
  void move_toward_iterate(T share) {
    const auto move = [share](Vector<T>& kept, const ConstView<T>& iterate) {
      if (share == 1) {
        kept = iterate;
      } else {
        kept += share * (iterate - kept);
      }
    };
    move(x_, iterate_.x);
    move(y_, iterate_.y);
    move(z_, iterate_.z);
  }

  const std::unique_ptr<Solver<T>> solver_;
  const Output rule_;
  const Answer<T> iterate_ = solver_->answer();
  Vector<T> x_ = iterate_.x, y_ = iterate_.y, z_ = iterate_.z;
  double total_weight_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Solver<T>> with_output(std::unique_ptr<Solver<T>> solver, Output rule) {
  if (rule == Output::kLast) return solver;
  return std::make_unique<KeptOutput<T>>(std::move(solver), rule);
}

template std::unique_ptr<Solver<float>> with_output(std::unique_ptr<Solver<float>>, Output);
template std::unique_ptr<Solver<double>> with_output(std::unique_ptr<Solver<double>>, Output);

}  // namespace nestgrad
