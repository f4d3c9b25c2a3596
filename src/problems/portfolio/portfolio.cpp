// The `portfolio` problem finds the weights of assets with the best mean return under a limit on
// risk. The phase `lowest_risk` first minimizes the risk alone, and the main phase then solves the
// Lagrangian in PortfolioProblem. The answer is the solver's weights, moved along a line until
// their risk is at the limit. See docs/methods/portfolio.md.

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "base/interruption.h"
#include "base/text.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/losses.h"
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
    option("problem.order", risk.order, {2, 16},
           "The order p of the risk 'moment', which is the p-th root of the p-th absolute central "
           "moment");
    option("problem.lowest_risk_steps", safest_steps, kPositive,
           "Steps that first seek the lowest risk, which shows whether the limit can be met");
    option("problem.values", values, {"returns", "prices", "gross_returns"},
           "What the cells are; prices are turned into returns");
    detects_values = option.is_automatic("problem.values");
    make_solver = read_compositional_solver<double>(option, Composition::kPrimal);
  }

  DataNeeds needs() const override {
    return {.classes = false,
            .time_series = true,
            .asset_values = detects_values ? std::nullopt : std::optional(values)};
  }

  Risk risk;
  double limit = 0;
  AssetValues values = AssetValues::kReturns;
  bool detects_values = false;
  Index safest_steps = 20000;
  SolverFactory<double, CompositionalProblem> make_solver;
};

class Portfolio final : public Experiment {
 public:
  Portfolio(const PortfolioConfig& config, const Data& data, const RunOptions& run,
            const Notify& notify)
      : config_(config),
        run_(run),
        names_(data.schema.feature_names()),
        values_(data.series.values) {
    const auto complete = [&](const char* name, const Dataset& set) {
      return data.statistics.once(name, [&] { return complete_rows(set, names_, notify); });
    };
    train_ = complete("train", data.train);
    validation_ = complete("validation", data.validation);
    test_ = complete("test", data.test);
    equal_ = Vector<double>::Constant(assets(), 1.0 / assets());
    unit_ = data.statistics.once(
        "unit", [&] { return Pages<double>{std::sqrt(variances_of(returns()).mean())}; })[0];
    if (!(unit_ > 0)) throw InputError(data.train.source + " has returns that never change");
    // The cache shares doubles among the ranks, so each of them holds two floats.
    const std::span<const double> packed = data.statistics.once("scaled", [&] {
      const CompactReturnTable scaled = (returns() / unit_).cast<float>();
      Pages<double> pages((train_.size() + 1) / 2);
      std::memcpy(pages.data(), scaled.data(), train_.size() * sizeof(float));
      return pages;
    });
    scaled_ = reinterpret_cast<const float*>(packed.data());
  }

  /// Every answer meets the limit on risk, so the mean return alone decides between runs.
  SelectionCriterion criterion() const override {
    return {.metric = "mean_return", .least_gain = 1e-4 * unit_, .usual_steps = 40000};
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.values", name_of(values_));
    settings.choose("problem.limit", risk_of(equal_));
    // Under a tight limit the weights of risky assets are small, so their steps must be small too.
    const double limit = std::max(settings.number("problem.limit"),
                                  risk_of(cautious_weights(variances_of(returns()))) / 2);
    const double tightness =
        std::clamp(std::abs(limit) / std::max(std::abs(risk_of(equal_)), unit_ / 10), 0.01, 1.0);
    settings.choose("solver.eta_x", rounded(0.02 * tightness));
    settings.choose("solver.eta_y", rounded(0.02 / tightness));
  }

  std::vector<Phase> make_phases() override {
    using Goal = PortfolioProblem::Goal;
    const CompactReturns scaled = CompactReturnTable::Map(scaled_, returns().rows(), assets());
    safest_solver_ = config_.make_solver(
        safest_problem_.emplace(scaled, config_.risk, config_.limit / unit_, Goal::kLowestRisk));
    solver_ = config_.make_solver(
        problem_.emplace(scaled, config_.risk, config_.limit / unit_, Goal::kBestReturn));
    return {{Phase::Role::kPreparation, "lowest_risk", config_.safest_steps, safest_solver_},
            {Phase::Role::kMain, kMainPhase, run_.steps, solver_, [this] {
               Metrics metrics = evaluate(answer());
               metrics.push_back({"solver_risk", risk_of(weights_of(*solver_))});
               return metrics;
             }}};
  }

  Metrics losses(LossSample sample) override {
    return objective_values(*problem_, *solver_, sample);
  }

  std::optional<DerivativeReport> check_derivatives() override {
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude(Experiment* /*holdout*/) override {
    const Weights weights(names_, answer());
    Metrics equal = evaluate(equal_);
    if (risk_of(equal_) > config_.limit) equal.push_back({kOverLimit, 1});
    Findings findings{
        .baselines = {{"equal_weights", equal}, {"lowest_risk", evaluate(safest_weights_)}},
        .files = {weights.csv()},
        .remarks = weights.summary("asset"),
        .figures = {weights.figure("asset")},
        .answer = answer_text(weights),
        .advice =
            test_.empty() && validation_.empty()
                ? "Before you rely on weights.csv, score it on later periods with --test FILE."
                : "weights.csv has the portfolio; problem.limit trades return for risk."};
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

  std::string answer_text(const Weights& weights) const {
    const auto figures = [&](const Returns& rows) {
      const Vector<double> gains = rows * weights.values;
      const auto count = static_cast<double>(gains.size());
      const double squares = (gains.array() - gains.mean()).square().sum();
      return fmt::format("its mean return is {:.3g}{} at a risk of {:.4g}", gains.mean(),
                         count > 1 ? fmt::format(" (standard error {:.2g})",
                                                 std::sqrt(squares / (count - 1) / count))
                                   : "",
                         config_.risk(gains));
    };
    std::string fitted = fmt::format(
        "The best portfolio found under the limit on risk of {:.6g} holds {}. In the {} that it "
        "was fitted to, which flatter it, {}.",
        config_.limit, weights.leaders(), count_of(returns().rows(), "period"), figures(returns()));
    const Returns unseen = table(test_.empty() ? validation_ : test_);
    if (unseen.rows() == 0) return fitted;
    return fmt::format(
        "{} In the {}, {}{}.", fitted,
        count_of(unseen.rows(), test_.empty() ? "validation period" : "test period"),
        figures(unseen),
        config_.risk(unseen * weights.values) > config_.limit ? ", which is over the limit" : "");
  }

  /// Returns the least risky of these: the answer of the phase `lowest_risk`, equal weights, and
  /// each single asset.
  Vector<double> safest() const {
    Vector<double> best = weights_of(*safest_solver_);
    if (risk_of(equal_) < risk_of(best)) best = equal_;
    double lowest = risk_of(best);
    for (Index i = 0; i < assets(); ++i) {
      interruption_point();
      const double own = config_.risk(returns().col(i));
      if (own < lowest) best = Vector<double>::Unit(assets(), i);
      lowest = std::min(lowest, own);
    }
    return best;
  }

  /// The solver's weights miss the limit slightly, in either direction, so they are moved along a
  /// line until they reach it. They move toward the safest weights if they are too risky, and
  /// otherwise toward the asset with the best mean return. The risk is convex, so bisection between
  /// a point `inside` the limit and a point `outside` it finds the crossing.
  Vector<double> answer() {
    if (safest_weights_.size() == 0) safest_weights_ = safest();
    Vector<double> inside = safest_weights_, outside = weights_of(*solver_);
    // The margin allows for the digits that were lost when the returns were stored as floats.
    const double margin = 1e-6 * unit_;
    if (risk_of(outside) <= config_.limit - margin) {
      Index best = 0;
      means_of(returns()).maxCoeff(&best);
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
    const Vector<double> found = inside + share * (outside - inside);
    // Where equal weights are the optimum, the margin leaves the others just short of them.
    const bool equal_wins =
        risk_of(equal_) <= config_.limit && (returns() * (equal_ - found)).mean() > 0;
    return equal_wins ? equal_ : found;
  }

  Metrics evaluate(const Vector<double>& weights) const {
    Metrics metrics;
    const auto add = [&](const std::string& prefix, const Returns& rows) {
      if (rows.rows() == 0) return;
      const Vector<double> gains = rows * weights;
      metrics.push_back({prefix + "mean_return", gains.mean()});
      metrics.push_back({prefix + "risk", config_.risk(gains)});
    };
    add("", returns());
    add("validation_", table(validation_));
    add("test_", table(test_));
    return metrics;
  }

  const PortfolioConfig& config_;
  const RunOptions& run_;
  std::vector<std::string> names_;
  AssetValues values_;
  std::span<const double> train_, validation_, test_;
  /// The training returns divided by `unit_`, so that step sizes do not depend on the data's units.
  const float* scaled_ = nullptr;
  /// The root mean square of the assets' standard deviations.
  double unit_ = 1;
  Vector<double> equal_;
  /// The result of `safest()`, which is empty until `answer()` first needs it.
  Vector<double> safest_weights_;
  std::optional<PortfolioProblem> safest_problem_, problem_;
  std::shared_ptr<Solver<double>> safest_solver_, solver_;
};

}  // namespace

ProblemDescription describe_portfolio() {
  Settings defaults{{"data.label", ""},          {"data.missing", std::vector<Value>{-99.99, -999}},
                    {"problem.limit", "auto"},   {"problem.values", "auto"},
                    {"run.metrics_every", 1000}, {"solver.batch", 512},
                    {"solver.beta", 0.05},       {"solver.output", "average"}};
  for (const std::string key : {"solver.eta_x", "solver.eta_y"}) {
    defaults.overlay({{key, "auto"}, {key + ".kind", "power"}, {key + ".offset", 1000.0}});
  }
  return describe_problem<PortfolioConfig, Portfolio>(
      "portfolio", "the best mean return under a limit on risk", Nesting::kPrimal, defaults);
}

}  // namespace nestgrad
