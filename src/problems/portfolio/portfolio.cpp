#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/portfolio/portfolio_problem.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

struct PortfolioConfig final : ProblemConfig {
  void declare(Options& option) override {
    option("problem.risk", risk.kind, {"cvar", "deviation", "moment"}, "The measure of risk");
    option("problem.limit", limit, kAnyNumber,
           "The most risk to take, in the returns' units; auto is that of equal weights");
    option("problem.level", risk.level, {0, 1, true, true},
           "CVaR is the mean loss over the worst 1 - level of the rows");
    option("problem.order", risk.order, {2, 16}, "A moment's risk is its root of this order");
    option("problem.lowest_risk_steps", safest_steps, kPositive,
           "Steps that first seek the lowest risk, which shows whether the limit can be met");
    make_solver = read_compositional_solver<double>(option, Composition::kPrimal);
  }

  DataNeeds needs() const override { return {.classes = false, .time_series = true}; }

  Risk risk;
  double limit = 0;
  Index safest_steps = 20000;
  SolverFactory<double, CompositionalProblem> make_solver;
};

class Portfolio final : public Experiment {
 public:
  Portfolio(const PortfolioConfig& config, const Data& data, const RunOptions& run,
            const Notify& notify)
      : config_(config), run_(run), names_(asset_names(data)) {
    const auto complete = [&](const char* name, const Dataset& set) {
      return data.statistics.once(name, [&] { return complete_rows(set, names_, notify); });
    };
    train_ = complete("train", data.train);
    validation_ = complete("validation", data.validation);
    test_ = complete("test", data.test);
    equal_ = Vector<double>::Constant(assets(), 1.0 / assets());
    unit_ = data.statistics.once("unit", [&] {
      const Returns all = returns();
      return Pages<double>{
          std::sqrt((all.rowwise() - all.colwise().mean()).array().square().mean())};
    })[0];
    if (!(unit_ > 0)) throw InputError(data.train.source + " has returns that never change");
    scaled_ = data.statistics.once("scaled", [&] {
      Pages<double> scaled(train_.size());
      std::ranges::transform(train_, scaled.begin(), [&](double value) { return value / unit_; });
      return scaled;
    });
  }

  /// Every answer keeps to the limit.
  SelectionCriterion criterion() const override {
    return {.metric = "mean_return", .least_gain = 1e-4 * unit_, .usual_steps = 40000};
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.limit", risk_of(equal_));
    // Under a tight limit the risky weights are small, and so must their steps be.
    const double limit =
        std::max(settings.number("problem.limit"), risk_of(cautious_weights(returns())) / 2);
    const double tightness =
        std::clamp(std::abs(limit) / std::max(std::abs(risk_of(equal_)), unit_ / 10), 0.01, 1.0);
    settings.choose("solver.eta_x", rounded(0.02 * tightness));
    settings.choose("solver.eta_y", rounded(0.02 / tightness));
  }

  std::vector<Phase> make_phases() override {
    using Goal = PortfolioProblem::Goal;
    safest_ = config_.make_solver(safest_problem_.emplace(
        table(scaled_), config_.risk, config_.limit / unit_, Goal::kLowestRisk));
    solver_ = config_.make_solver(
        problem_.emplace(table(scaled_), config_.risk, config_.limit / unit_, Goal::kBestReturn));
    return {{Phase::Role::kPreparation, "lowest_risk", config_.safest_steps, safest_},
            {Phase::Role::kMain, kMainPhase, run_.steps, solver_, [this] {
               Metrics metrics = evaluate(answer());
               metrics.push_back({"solver_risk", risk_of(weights_of(*solver_))});
               return metrics;
             }}};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude(Experiment* /*holdout*/) override {
    const Weights weights(names_, answer());
    Metrics equal = evaluate(equal_);
    if (risk_of(equal_) > config_.limit) equal.push_back({kOverLimit, 1});
    Findings findings{.baselines = {{"equal_weights", equal}, {"lowest_risk", evaluate(inside_)}},
                      .files = {weights.csv()},
                      .remarks = fmt::format("The limit on risk was {:.6g}. {}", config_.limit,
                                             weights.digest("asset")),
                      .figures = {weights.figure("asset")}};
    findings.result.put("x", weights.values);
    findings.result.put("y", solver_->answer().y);
    findings.result.put_texts("names", names_);
    return findings;
  }

 private:
  Index assets() const { return std::ssize(names_); }
  Returns table(std::span<const double> values) const {
    return ReturnTable::Map(values.data(), std::ssize(values) / assets(), assets());
  }
  Returns returns() const { return table(train_); }
  double risk_of(const Vector<double>& weights) const { return config_.risk(returns() * weights); }
  Vector<double> weights_of(const Solver<double>& solver) const {
    return solver.answer().x.head(assets());
  }

  /// The least risky of the weights found, equal weights and each single asset.
  Vector<double> safest() const {
    Vector<double> best = weights_of(*safest_);
    if (risk_of(equal_) < risk_of(best)) best = equal_;
    double lowest = risk_of(best);
    for (Index i = 0; i < assets(); ++i) {
      const double own = config_.risk(returns().col(i));
      if (own < lowest) best = Vector<double>::Unit(assets(), i);
      lowest = std::min(lowest, own);
    }
    return best;
  }

  /// The solver's weights miss the limit by a little, to either side. They move to the limit along
  /// a line to the safest weights, or to the asset of the best return. Risk is convex, so bisection
  /// works.
  Vector<double> answer() {
    if (inside_.size() == 0) inside_ = safest();
    Vector<double> inside = inside_, outside = weights_of(*solver_);
    const double margin = 1e-6 * unit_;  // For the digits that a float drops.
    if (risk_of(outside) <= config_.limit - margin) {
      Index best = 0;
      returns().colwise().mean().maxCoeff(&best);
      inside = std::exchange(outside, Vector<double>::Unit(assets(), best));
      if (risk_of(outside) <= config_.limit) return outside;
    } else if (risk_of(inside) > config_.limit + 1e-12 * unit_) {
      if (risk_of(outside) <= config_.limit) return outside;
      throw InputError(
          fmt::format("problem.limit = {}: no portfolio was found that meets it; the lowest risk "
                      "found is {:.6g}",
                      config_.limit, risk_of(inside)));
    }
    const Vector<double> from = returns() * inside, to = returns() * outside;
    double share = 0;
    for (int halving = 1; halving <= 30; ++halving) {
      const double further = share + std::ldexp(1, -halving);
      if (config_.risk(from + further * (to - from)) <= config_.limit - margin) share = further;
    }
    return inside + share * (outside - inside);
  }

  Metrics evaluate(const Vector<double>& weights) const {
    Metrics metrics;
    const auto add = [&](const std::string& prefix, const Returns& rows) {
      if (rows.rows() == 0) return;
      const Vector<double> gains = rows * weights;
      metrics.push_back({prefix + "mean_return", gains.mean()});
      metrics.push_back({prefix + "risk", config_.risk(gains)});
    };
    add("", returns()), add("validation_", table(validation_)), add("test_", table(test_));
    return metrics;
  }

  const PortfolioConfig& config_;
  const RunOptions& run_;
  std::vector<std::string> names_;
  std::span<const double> train_, validation_, test_;
  /// The training returns over `unit_`, so that the steps do not depend on their units.
  std::span<const double> scaled_;
  double unit_ = 1;
  Vector<double> equal_;
  /// The safest weights, once they are known.
  Vector<double> inside_;
  std::optional<PortfolioProblem> safest_problem_, problem_;
  std::shared_ptr<Solver<double>> safest_, solver_;
};

}  // namespace

ProblemDescription describe_portfolio() {
  Settings defaults{{"data.label", ""},          {"data.missing", std::vector<Value>{-99.99, -999}},
                    {"problem.limit", "auto"},   {"run.metrics_every", 1000},
                    {"solver.batch", 512},       {"solver.beta", 0.05},
                    {"solver.output", "average"}};
  for (const std::string key : {"solver.eta_x", "solver.eta_y"}) {
    defaults.overlay({{key, "auto"}, {key + ".kind", "power"}, {key + ".offset", 1000.0}});
  }
  return describe_problem<PortfolioConfig, Portfolio>(
      "portfolio", "the best mean return under a limit on risk", Nesting::kPrimal, defaults);
}

}  // namespace nestgrad
