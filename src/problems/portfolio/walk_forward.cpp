#include "problems/portfolio/walk_forward.h"

#include <cmath>
#include <cstring>

#include "problems/portfolio/portfolio_config.h"

namespace nestgrad {
namespace {

/// The solvers' steps between two meetings of the ranks, at which they may stop or checkpoint.
constexpr Index kSliceSteps = 250;

enum FoldRecord { kOutcome, kLimit, kStep, kWeights };
constexpr double kPending = 0, kFitted = 1, kLimitMissed = 2, kBoundsMissed = 3;

/// A fold judges the problem and not the solver, so it takes the default solver. The run's own
/// step sizes would also depend on later periods.
SolverFactory<double, CompositionalProblem> fold_solver(Allocation::StepSizes step_sizes) {
  Settings settings = portfolio_solver_defaults();
  settings.choose("solver.eta_x", step_sizes.x);
  settings.choose("solver.eta_y", step_sizes.y);
  settings.set("solver.batch", 256);
  Options options(settings);
  return read_compositional_solver<double>(options, Composition::kPrimal);
}

/// Returns how many doubles hold the state of a fold's two solvers, at most.
Index state_size(Index assets) {
  const CompactReturnTable returns = CompactReturnTable::Zero(1, assets);
  const Vector<double> zero = Vector<double>::Zero(assets);
  PortfolioProblem problem(returns, {zero, Risk{}, 0, Set::simplex(assets), zero});
  const auto solver = fold_solver({1, 1})(problem);
  StateList list;
  solver->state(list);
  Index bytes = 0;
  for (const std::span<std::byte> variable : list.bytes()) bytes += std::ssize(variable);
  return 2 * bytes / static_cast<Index>(sizeof(double));
}

}  // namespace

/// The solvers of one fold, which work without the other ranks.
class WalkForward::FoldSolvers {
 public:
  FoldSolvers(std::unique_ptr<Sample> fitted, const Rules& rules)
      : sample(std::move(fitted)),
        allocation(*sample, {rules.risk, rules.bounds.only(sample->assets()), rules.shrinkage}),
        limit(rules.limit.value_or(allocation.usual_limit())),
        context_(alone_, {}, rules.key.child(std::to_string(sample->returns().rows()))) {
    allocation.make_solvers(limit, rules.refine_steps,
                            fold_solver(allocation.usual_step_sizes(limit)));
    for (Method* solver : solvers()) solver->state(variables_);
  }

  void take_steps(Index first, Index end) {
    for (Method* solver : solvers()) {
      context_.t = first;
      if (first == 0) solver->start(context_);
      for (; context_.t < end; ++context_.t) solver->step(context_);
    }
    context_.raise_failures();
  }

  /// All variables of the solvers are doubles.
  void save(double* to) const {
    for (const std::span<std::byte> bytes : variables_.bytes()) {
      std::memcpy(to, bytes.data(), bytes.size());
      to += bytes.size() / sizeof(double);
    }
  }
  void load(const double* from) const {
    for (const std::span<std::byte> bytes : variables_.bytes()) {
      std::memcpy(bytes.data(), from, bytes.size());
      from += bytes.size() / sizeof(double);
    }
  }

  const std::unique_ptr<Sample> sample;
  Allocation allocation;
  const double limit;

 private:
  std::array<Method*, 2> solvers() const {
    return {allocation.safest_solver().get(), allocation.solver().get()};
  }

  SingleRank alone_;
  StepContext context_;
  StateList variables_;
};

Index WalkForward::first_window(Index periods, const Risk& risk, Index min_history) {
  return std::max({periods / 4, risk.fewest_periods(), min_history});
}

WalkForward::WalkForward(const Returns& history, Rules rules)
    : history_(history),
      rules_(std::move(rules)),
      record_size_(kWeights + 2 * history.cols() + state_size(history.cols())),
      sums_{rules_.folds, rules_.folds, rules_.folds * 2 * history.cols()},
      outcomes_(Vector<double>::Zero(rules_.folds)),
      limits_(outcomes_),
      weights_(Vector<double>::Zero(sums_[2].size())) {}

WalkForward::~WalkForward() = default;

Index WalkForward::most_steps() const {
  return rules_.folds * ((rules_.steps + kSliceSteps - 1) / kSliceSteps);
}

IndexRange WalkForward::periods_of(Index fold) const {
  const Index first = first_window(history_.rows(), rules_.risk, rules_.min_history);
  const IndexRange later = range_of(history_.rows() - first, {fold, fold + 1}, rules_.folds);
  return {first + later.first, first + later.end};
}

View<double> WalkForward::record_of(Index fold) {
  return records_.segment((fold - own_.first) * record_size_, record_size_);
}

void WalkForward::place(const StepContext& s) {
  own_ = s.share(rules_.folds);
  records_.setZero(own_.size() * record_size_);
}

void WalkForward::start(StepContext& /*s*/) {}

void WalkForward::advance(Index fold) {
  View<double> record = record_of(fold);
  const Index assets = history_.cols(), done = std::llround(record[kStep]);
  double* const solver_state = record.data() + kWeights + 2 * assets;
  if (!current_) {
    const Returns past = history_.topRows(periods_of(fold).first);
    const std::vector<Index> held = assets_to_hold(past, rules_.min_history);
    std::unique_ptr<Sample> sample;
    if (rules_.bounds.only(held).obstacle().empty())
      sample = std::make_unique<Sample>(past, held, StatisticsCache());
    if (!sample || !(sample->unit() > 0)) {
      record[kOutcome] = kBoundsMissed;
      return;
    }
    current_ = std::make_unique<FoldSolvers>(std::move(sample), rules_);
    if (done > 0) current_->load(solver_state);
  }
  const Index end = std::min(done + kSliceSteps, rules_.steps);
  current_->take_steps(done, end);
  current_->save(solver_state);
  record[kStep] = static_cast<double>(end);
  if (end < rules_.steps) return;

  Allocation& allocation = current_->allocation;
  std::optional<Position> answer = allocation.moved_to_limit(allocation.solved());
  if (answer) answer = allocation.refined(*answer).position;
  const Position& safest = allocation.safest();
  record[kOutcome] = answer ? kFitted : kLimitMissed;
  record[kLimit] = current_->limit;
  record.segment(kWeights, 2 * assets) << current_->sample->on_all(
      allocation.within_bounds(answer.value_or(safest).weights), assets),
      current_->sample->on_all(safest.weights, assets);
  current_.reset();
}

void WalkForward::step(StepContext& s) {
  s.apply_update({{"the walk forward", records_, /*owned=*/true}}, [&] {
    Index fold = own_.first;
    while (fold < own_.end && record_of(fold)[kOutcome] != kPending) ++fold;
    if (fold < own_.end) advance(fold);
  });
  // Only one rank adds to each entry, so the sum gathers the folds.
  s.all_reduce_mean(sums_, [&] {
    const IndexRange folds = s.drawn_share(rules_.folds);
    const Index both = 2 * history_.cols();
    for (Index fold = folds.first; fold < folds.end; ++fold) {
      View<double> record = record_of(fold);
      sums_[0][fold] += record[kOutcome];
      sums_[1][fold] += record[kLimit];
      sums_[2].segment(fold * both, both) += record.segment(kWeights, both);
    }
  });
  s.apply_update({{"outcomes", outcomes_}, {"limits", limits_}, {"weights", weights_}}, [&] {
    outcomes_ = sums_[0];
    limits_ = sums_[1];
    weights_ = sums_[2];
  });
}

void WalkForward::state(StateList& list) {
  list.owned("records", records_, own_.first * record_size_, rules_.folds * record_size_);
  list("outcomes", outcomes_);
  list("limits", limits_);
  list("weights", weights_);
}

bool WalkForward::has_converged() const { return (outcomes_.array() != kPending).all(); }

std::vector<WalkForward::Fit> WalkForward::fits() const {
  const Index assets = history_.cols();
  std::vector<Fit> fits;
  for (Index fold = 0; fold < rules_.folds && has_converged(); ++fold) {
    if (outcomes_[fold] == kBoundsMissed) continue;
    const IndexRange periods = periods_of(fold);
    const std::vector<Index> held =
        assets_to_hold(history_.topRows(periods.first), rules_.min_history);
    Vector<double> equal = Vector<double>::Zero(assets);
    equal(held).setConstant(1.0 / held.size());
    fits.push_back({periods, weights_.segment(2 * fold * assets, assets), equal,
                    weights_.segment((2 * fold + 1) * assets, assets), limits_[fold],
                    outcomes_[fold] == kFitted});
  }
  return fits;
}

}  // namespace nestgrad
