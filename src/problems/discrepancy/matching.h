#pragma once

#include <memory>
#include <optional>

#include "problems/discrepancy/discrepancy_problem.h"
#include "problems/discrepancy/moment_gap.h"
#include "solvers/solver.h"

namespace nestgrad {

/// The weights of the source for one sample of the target: the whole target, or a half of it. They
/// lie on the line from the first weights to the solver's.
class Matching {
 public:
  /// `first` has a weight for every source row, and only `rows.sources` may get others. The data
  /// and the coordinates must outlive this object.
  Matching(const Data& data, const Coordinates& coordinates, MatchedRows rows, Vector<double> first)
      : data_(data), coordinates_(coordinates), rows_(std::move(rows)), first_(std::move(first)) {}
  Matching(const Matching&) = delete;
  Matching& operator=(const Matching&) = delete;

  /// Returns the rows for a screen's weights, at which the solver then starts.
  static MatchedRows screened_rows(std::span<const double> weights, std::vector<Index> targets);

  const MatchedRows& rows() const { return rows_; }
  MomentGap gap() const { return {data_, coordinates_, rows_.targets}; }
  const Vector<double>& first() const { return first_; }
  /// The discrepancy of the first weights.
  double first_discrepancy();

  /// The answer goes the share `trust` of the way to the solver's weights.
  std::shared_ptr<Solver<float>> make_solver(const SolverFactory<float, CompositionalProblem>& make,
                                             const DiscrepancyOptions& options, double unit,
                                             const RandomKey& key, double trust);
  DiscrepancyProblem& problem() { return *problem_; }
  Solver<float>& solver() { return *solver_; }

  struct Scored {
    Vector<double> weights;
    double discrepancy;
  };
  /// Returns the first weights if there is no solver, or if they are better. That happens if they
  /// already match the target so well that the solver's noise does harm.
  Scored answer();
  /// Extends weights on `rows().sources` to all source rows, with zeros for the others.
  Vector<double> on_all_rows(const Vector<double>& weights) const;

 private:
  const Data& data_;
  const Coordinates& coordinates_;
  MatchedRows rows_;
  Vector<double> first_;
  std::optional<double> first_discrepancy_;
  double trust_ = 0;
  std::optional<DiscrepancyProblem> problem_;
  std::shared_ptr<Solver<float>> solver_;
};

/// How the weights that were fitted to each half of the target do on the other half.
struct CrossCheck {
  CrossCheck(Matching& first, Matching& second);

  /// The mean discrepancies from the other half, and the standard error of their difference.
  double discrepancy = 0;
  double of_equal_weights = 0;
  double error = 0;
  /// The share of the weight that another target, of the size of both halves, would move.
  double weight_moved = 0;
};

}  // namespace nestgrad
