#include "problems/discrepancy/matching.h"

#include <cmath>

namespace nestgrad {

MatchedRows Matching::screened_rows(std::span<const double> weights, std::vector<Index> targets) {
  MatchedRows rows{row_numbers(std::ssize(weights)), std::move(targets)};
  std::erase_if(rows.sources, [&](Index row) { return weights[row] == 0; });
  rows.start = Vector<double>::Map(weights.data(), std::ssize(weights))(rows.sources).cast<float>();
  return rows;
}

double Matching::first_discrepancy() {
  if (!first_discrepancy_) first_discrepancy_ = gap().extreme(first_).size;
  return *first_discrepancy_;
}

std::shared_ptr<Solver<float>> Matching::make_solver(
    const SolverFactory<float, CompositionalProblem>& make, const DiscrepancyOptions& options,
    double unit, const RandomKey& key, double trust) {
  trust_ = trust;
  solver_ = make(problem_.emplace(data_, coordinates_, rows_, options, unit, key));
  return solver_;
}

Vector<double> Matching::on_all_rows(const Vector<double>& weights) const {
  Vector<double> x = Vector<double>::Zero(data_.train.rows);
  x(rows_.sources) = weights;
  return x;
}

Matching::Scored Matching::answer() {
  if (trust_ > 0) {
    const Vector<double> solved = on_all_rows(solver_->answer().x.cast<double>());
    Vector<double> x = trust_ * (solved / solved.sum()) + (1 - trust_) * first_;
    const double discrepancy = gap().extreme(x).size;
    if (discrepancy <= first_discrepancy()) return {std::move(x), discrepancy};
  }
  return {first_, first_discrepancy()};
}

CrossCheck::CrossCheck(Matching& first, Matching& second) {
  const Vector<double> of_first = first.answer().weights, of_second = second.answer().weights;
  const Vector<double> equal = Vector<double>::Constant(of_first.size(), 1.0 / of_first.size());
  double variance = 0;
  const auto add = [&](const Vector<double>& weights, const MomentGap& held_out) {
    const MomentGap::Extreme own = held_out.extreme(weights), plain = held_out.extreme(equal);
    discrepancy += own.size / 2;
    of_equal_weights += plain.size / 2;
    variance += held_out.variance_of_difference(own, plain) / 4;
  };
  add(of_first, second.gap());
  add(of_second, first.gap());
  error = std::sqrt(variance);
  // The halves are independent samples. Twice their rows would cut the noise by sqrt(2).
  weight_moved = (of_first - of_second).lpNorm<1>() / 2 / std::sqrt(2.0);
}

}  // namespace nestgrad
