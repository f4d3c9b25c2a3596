// The `portfolio` problem finds the weights of assets with the best mean return under a limit on
// risk. Its phases advance the two solvers of an Allocation, and then walk forward. See
// docs/methods/portfolio.md.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/losses.h"
#include "problems/portfolio/out_of_sample.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

class Portfolio final : public Experiment {
 public:
  Portfolio(const PortfolioConfig& config, const Data& data, const RunOptions& run,
            const Notify& notify)
      : config_(config),
        run_(run),
        universe_(config, data, notify),
        allocation_(universe_.sample, universe_.terms(config)) {}

  /// `tune` varies only the solver's keys. Every answer meets the limit and the bounds, so the best
  /// solver is the one with the best objective.
  SelectionCriterion criterion() const override {
    return {.metric = adjusts_means() ? "expected_return" : "mean_return",
            .least_gain = 1e-4 * sample().unit(),
            .usual_steps = shortened(40000)};
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.values", name_of(universe_.series.values));

    settings.choose("problem.gaps", universe_.gaps == Gaps::kFill ? "fill" : "drop");
    settings.choose("problem.max_weight", universe_.max_weight);
    settings.choose("problem.shrinkage", universe_.shrinkage);
    settings.set(PortfolioConfig::kFilesKey, universe_.mandate.fingerprint);
    settings.choose("problem.folds", usual_folds());

    settings.choose("problem.lowest_risk_steps", shortened(config_.safest_steps));
    // Each of these steps reads all the returns.
    settings.choose("problem.refine_steps",
                    std::clamp<Index>(4'000'000'000 / sample().returns().size(), 100, 2000));
    settings.choose("problem.fold_steps",
                    fold_refine_steps(settings.integer("problem.refine_steps")) > 0 ? 500 : 4000);
    settings.choose("problem.limit", allocation_.usual_limit());
    const auto step_sizes = allocation_.usual_step_sizes(settings.number("problem.limit"));
    settings.choose("solver.eta_x", step_sizes.x);
    settings.choose("solver.eta_y", step_sizes.y);
    if (config_.folds > periods_to_walk()) {
      throw InputError(
          fmt::format("problem.folds = {}: too few periods; the first fit takes {} of the {}",
                      config_.folds, first_window(), universe_.train.size()));
    }
  }

  std::vector<Phase> make_phases() override {
    if (config_.files_fingerprint != universe_.mandate.fingerprint) {
      throw InputError(
          "the file of problem.bounds or problem.holdings has changed since the checkpoint; a run "
          "goes on only with the same problem");
    }
    allocation_.make_solvers(config_.limit, config_.refine_steps, config_.make_solver);
    std::vector<Phase> phases{
        {Phase::Role::kPreparation, "lowest_risk", config_.safest_steps,
         allocation_.safest_solver()},
        {Phase::Role::kMain, kMainPhase, run_.steps, allocation_.solver(), [this] {
           const Position solved = allocation_.solved();
           Metrics metrics = evaluate(answer(solved));
           metrics.push_back({"solver_risk", solved.risk});
           return metrics;
         }}};
    if (config_.folds == 0) return phases;
    // The usual limit comes from all periods, so each fold must find its own.
    const bool is_usual =
        std::abs(config_.limit - allocation_.usual_limit()) <= 1e-12 * sample().unit();
    walk_forward_ = std::make_shared<WalkForward>(
        universe_.train.returns(),
        WalkForward::Rules{config_.risk, universe_.mandate.bounds, universe_.shrinkage,
                           is_usual ? std::nullopt : std::optional(config_.limit),
                           config_.min_history, config_.folds, config_.fold_steps,
                           fold_refine_steps(config_.refine_steps), run_.key("walk_forward")});
    phases.push_back(
        {Phase::Role::kBaseline, "walk_forward", walk_forward_->most_steps(), walk_forward_});
    return phases;
  }

  Metrics losses(LossSample sample) override {
    return objective_values(allocation_.problem(), *allocation_.solver(), sample);
  }

  std::optional<DerivativeReport> check_derivatives() override {
    return nestgrad::check_derivatives(allocation_.problem());
  }

  Findings conclude(Experiment* /*holdout*/) override {
    const auto [best, gap] = allocation_.refined(answer(allocation_.solved()));
    const Position &equal = allocation_.equal(), &safest = allocation_.safest();
    Weights weights(universe_.names, on_all(best));
    // Rounding must not take a weight past its bound.
    weights.values(sample().assets()) =
        allocation_.within_bounds(weights.values(sample().assets()));
    Findings findings{
        .baselines = {{"equal_weights", evaluate(equal)}, {"lowest_risk", evaluate(safest)}},
        .files = {weights.csv()},
        .remarks = weights.summary("asset"),
        .figures = {weights.figure("asset")},
        .notes = safeguard_notes(),
        .revised = evaluate(best),
        .answer = answer_text(weights, best)};
    if (config_.refine_steps > 0) findings.details.push_back({"optimality_gap", gap});
    if (equal.risk > config_.limit) findings.baselines[0].metrics.push_back({kOverLimit, 1});
    findings.result.put("x", weights.values);
    findings.result.put("y", allocation_.solver()->answer().y);
    findings.result.put("lowest_risk", on_all(safest));
    findings.result.put_texts("names", universe_.names);
    const auto folds = walk_forward_ ? walk_forward_->fits() : std::vector<WalkForward::Fit>();
    add_out_of_sample(config_, universe_, {weights.values, on_all(equal), on_all(safest)}, folds,
                      findings);
    findings.advice = advice(weights, !folds.empty());
    return findings;
  }

 private:
  const Sample& sample() const { return universe_.sample; }

  bool adjusts_means() const { return universe_.shrinkage > 0 || config_.turnover_cost > 0; }
  Vector<double> on_all(const Position& position) const {
    return sample().on_all(position.weights, universe_.size());
  }

  /// A step takes time in proportion to the assets. With many, refining is the cheaper way to the
  /// optimum, so the solvers take fewer steps.
  Index shortened(Index steps) const {
    constexpr Index kManyAssets = 200;
    return std::max(steps / 10, std::min(steps, steps * kManyAssets / sample().width()));
  }

  /// A fold is refined only for as long as a request to stop can wait.
  Index fold_refine_steps(Index most) const {
    return sample().is_small() ? std::min<Index>(most, 400'000'000 / sample().returns().size()) : 0;
  }
  Index first_window() const {
    return WalkForward::first_window(universe_.train.size(), config_.risk, config_.min_history);
  }
  Index periods_to_walk() const {
    return std::max<Index>(universe_.train.size() - first_window(), 0);
  }
  static constexpr Index kFewestPeriodsToWalk = 12;
  Index usual_folds() const {
    constexpr Index kMostFolds = 10, kShortestFold = 6;
    if (periods_to_walk() < kFewestPeriodsToWalk) return 0;
    return std::min(kMostFolds, periods_to_walk() / kShortestFold);
  }

  Position answer(const Position& solved) {
    if (std::optional<Position> found = allocation_.moved_to_limit(solved))
      return std::move(*found);
    throw InputError(fmt::format(
        "problem.limit = {}: no portfolio was found that meets it{}; the lowest risk found is "
        "{:.6g}",
        config_.limit, universe_.mandate.bounds.is_simplex() ? "" : " within the bounds",
        allocation_.safest().risk));
  }

  Metrics evaluate(const Position& position) const {
    const Vector<double> weights = on_all(position);
    Metrics metrics;
    if (adjusts_means()) {
      // Whatever is held of an asset outside the sample must be sold.
      const Vector<double>& holdings = universe_.mandate.holdings;
      const double sold =
          config_.turnover_cost > 0 ? holdings.sum() - holdings(sample().assets()).sum() : 0;
      metrics.push_back({"expected_return",
                         allocation_.objective(position.weights) - config_.turnover_cost * sold});
    }
    const auto add = [&](const std::string& prefix, const Vector<double>& gains) {
      if (gains.size() == 0) return;
      metrics.push_back({prefix + "mean_return", gains.mean()});
      metrics.push_back({prefix + "risk", config_.risk(gains)});
    };
    add("", position.gains);
    add("validation_", gains_of(universe_.validation.returns(), weights));
    add("test_", gains_of(universe_.test.returns(), weights));
    if (universe_.mandate.holdings.size() > 0)
      metrics.push_back({"turnover", (weights - universe_.mandate.holdings).lpNorm<1>()});
    return metrics;
  }

  std::string answer_text(const Weights& weights, const Position& best) const {
    std::string text = fmt::format(
        "The best portfolio found under the limit on risk of {:.6g} holds {}. In the {} that it "
        "was fitted to, which flatter it, its mean return is {:.3g} at a risk of {:.4g}.",
        config_.limit, weights.leaders(), count_of(best.gains.size(), "period"), best.gains.mean(),
        best.risk);
    if (config_.limit > 2 * std::max(best.risk, allocation_.usual_limit()) && config_.limit > 0) {
      text += " Warning: so high a limit restrains nothing; it must have the unit of the returns.";
    }
    return text + unit_warning();
  }

  /// A column in percent among fractions would decide the limit and the answer.
  std::string unit_warning() const {
    constexpr double kMostTimes = 25;
    Eigen::ArrayXd deviations = sample().variances().sqrt();
    Index widest = 0;
    const double largest = deviations.maxCoeff(&widest);
    std::sort(deviations.begin(), deviations.end());
    const double typical = deviations[deviations.size() / 2];
    if (!(typical > 0 && largest > kMostTimes * typical)) return "";
    return fmt::format(
        " Warning: {} varies {:.0f} times as much as a typical asset; check its unit.",
        quote(universe_.names[sample().assets()[widest]]), largest / typical);
  }

  std::vector<std::string> safeguard_notes() const {
    std::vector<std::string> notes;
    if (universe_.max_weight < 1) {
      notes.push_back(
          fmt::format("No asset may have more than {:.3g}%; problem.max_weight = 1 lifts that cap.",
                      100 * universe_.max_weight));
    }
    if (universe_.shrinkage > 0) {
      notes.push_back(fmt::format(
          "The mean returns were moved {:.3g}% of the way to what each asset's beta implies; "
          "problem.shrinkage = 0 takes them as they are.",
          100 * universe_.shrinkage));
    }
    return notes;
  }

  std::string advice(const Weights& weights, bool has_walked) const {
    // A limit that is given on its own would lift an automatic cap, whereas config.toml keeps it.
    std::string text =
        fmt::format("weights.csv has the portfolio; problem.limit{} trades return for risk.",
                    universe_.max_weight < 1 ? ", changed in a copy of config.toml," : "");
    if (!has_walked) {
      const std::string reason =
          !run_.baselines     ? "With run.baselines = false there is no walk forward."
          : config_.folds > 0 ? "No fold of the walk forward had enough assets to meet the bounds."
          : usual_folds() > 0
              ? "With problem.folds = 0 there is no walk forward."
              : fmt::format("There are too few periods to walk forward, which takes {}.",
                            first_window() + kFewestPeriodsToWalk);
      const bool is_scored = !universe_.test.empty() || !universe_.validation.empty();
      text = reason + ' ' +
             (is_scored
                  ? text
                  : "Before you rely on weights.csv, score it on later periods with --test FILE.");
    }
    Index largest = 0;
    const double weight = weights.values.maxCoeff(&largest);
    if (universe_.max_weight < 1 || weight <= std::max(0.5, 3.0 / sample().width())) return text;
    return fmt::format("{} It is concentrated in {}; problem.max_weight spreads it.", text,
                       quote(universe_.names[largest]));
  }

  const PortfolioConfig& config_;
  const RunOptions& run_;
  const Universe universe_;
  Allocation allocation_;
  std::shared_ptr<WalkForward> walk_forward_;
};

}  // namespace

ProblemDescription describe_portfolio() {
  Settings defaults = portfolio_solver_defaults();
  defaults.overlay({{"data.label", ""},
                    {"data.missing", std::vector<Value>{-99.99, -999}},
                    {"run.metrics_every", 1000}});
  for (const std::string key : {"limit", "max_weight", "shrinkage", "values", "gaps", "folds",
                                "fold_steps", "lowest_risk_steps", "refine_steps"})
    defaults.set("problem." + key, "auto");
  return describe_problem<PortfolioConfig, Portfolio>(
      "portfolio", "the best mean return under a limit on risk", Nesting::kPrimal, defaults);
}

}  // namespace nestgrad
