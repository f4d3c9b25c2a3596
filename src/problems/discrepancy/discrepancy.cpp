// The `discrepancy` problem weights the rows of a source so that their second moments match those
// of an unlabelled target. It trains no model. A SourceScreen gives the first weights, and the main
// phase solves DiscrepancyProblem from there. Two later phases do the same for each half of the
// target, so that the other half can judge the weights. See docs/methods/discrepancy.md.

#include <fmt/core.h>

#include <deque>

#include "base/text.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/discrepancy/matching.h"
#include "problems/discrepancy/outliers.h"
#include "problems/discrepancy/screen_report.h"
#include "problems/losses.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

struct DiscrepancyConfig final : ProblemConfig {
  void declare(Options& option) override {
    option("problem.l2", objective.l2, kNonNegative,
           "The penalty on uneven weights is this times rows / effective rows");
    option("problem.unit", unit, kPositive,
           "The objective divides the discrepancy by this; auto is that of the first weights");
    option("problem.directions", objective.directions, {1, 1000},
           "The directions, of each sign, along which the solver seeks the largest mismatch");
    option("problem.smoothing", objective.smoothing, {1e-30, 1e30}, "c in |t|_c = sqrt(t^2 + c)");
    option("problem.screen", screens,
           "Follow only those differences from the target that are beyond chance, and check the "
           "weights on its held-out rows");
    // A user who names a solver or a unit has the plain problem in mind, in the data's units.
    const bool is_plain = option.has("solver.kind") || option.has("problem.unit");
    screen_is_auto = option.is_automatic("problem.screen") && !is_plain;
    option("problem.standardize", standardizes,
           "Minimize the discrepancy of standardized features and a constant, not in the data's "
           "units");
    standardizes = standardizes || (option.is_automatic("problem.standardize") && !is_plain);
    make_solver = read_compositional_solver<float>(option, Composition::kBoth);
    batch = option.resolved().integer("solver.batch");
  }

  DataNeeds needs() const override { return {.classes = false}; }

  DiscrepancyOptions objective;
  double unit = 1;
  Index batch = 0;
  bool screens = false;
  bool screen_is_auto = false;
  bool standardizes = false;
  SolverFactory<float, CompositionalProblem> make_solver;
};

Vector<double> equal_weights(Index rows) { return Vector<double>::Constant(rows, 1.0 / rows); }

class Discrepancy final : public Experiment {
 public:
  Discrepancy(const DiscrepancyConfig& config, const Data& data, const RunOptions& run,
              const Notify& notify)
      : config_(config), data_(data), run_(run), coordinates_(Coordinates::of_schema(data.schema)) {
    if (data.validation.empty()) {
      throw InputError("discrepancy needs the target's rows; give --validation FILE");
    }
    if (!data.test.empty()) {
      throw InputError("discrepancy has no use for data.test; the target is data.validation");
    }
    // A few distant rows would set the scale of every step, although they can take almost no
    // weight. They are therefore left out.
    const std::vector<Index> near_rows = rows_near_target(data);
    if (const Index far = data.train.rows - std::ssize(near_rows); far > 0) {
      notify(fmt::format("{}: no weight goes to {} far beyond the target's", data.train.source,
                         count_of(far, "row")));
    }
    if (wants_screen(std::ssize(near_rows), notify)) {
      screen_.emplace(data, near_rows);
      add_screened(screen_->weights, row_numbers(data.validation.rows));
      const std::array targets = halves_of_target(data);
      for (const int half : {0, 1}) add_screened(screen_->weights_of_halves[half], targets[half]);
    } else {
      matchings_.emplace_back(data, coordinates_,
                              MatchedRows{near_rows, row_numbers(data.validation.rows)},
                              equal_weights(data.train.rows));
    }
    if (config.standardizes) {
      const Vector<double> start = starting_weights();
      coordinates_ =
          Coordinates::standard(data, {start.data(), static_cast<std::size_t>(start.size())});
    }
    if (screen_) trust_ = data.statistics.once("trust", [this] { return measure_trust(); });
  }

  SelectionCriterion criterion() const override {
    // A solver whose weights will not be used gets only a few steps.
    return {.metric = config_.standardizes ? "standardized_discrepancy" : "discrepancy",
            .least_gain = 0.005 * config_.unit,
            .usual_steps = uses_solver() ? 3000 : 100};
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.screen", screen_.has_value());
    settings.choose("problem.standardize", config_.standardizes);
    const std::vector<Index>& sources = whole().rows().sources;
    const Index rows = std::ssize(sources);
    const MomentGap gap = whole().gap();
    const MomentGap::Extreme start = gap.extreme(starting_weights());
    const double noise =
        std::max({std::hypot(start.size, gap.noise_along(start.direction, sources)), 1e-30});
    // Two samples of the same distribution differ by about noise / sqrt(rows), so a smaller unit
    // would only measure noise.
    settings.choose("problem.unit", std::max(start.size, noise / std::sqrt(rows)));
    // The batch grows with the rows, so that each row is drawn often enough.
    const Index usual_batch = std::clamp<Index>(rows / 8, 512, 1 << 20);
    settings.choose("solver.batch", usual_batch);
    // With these step sizes, a step moves a row's weight by about a hundredth of the mean weight,
    // whatever the units of the data. A smaller batch takes shorter steps, of the same noise, so
    // that it does not wash out the screen's weights.
    const double signal =
        settings.number("problem.unit") / noise *
        (screen_ ? std::sqrt(std::min(1.0, settings.number("solver.batch") / usual_batch)) : 1);
    settings.choose("solver.eta_x", rounded(0.01 * signal / rows));
    settings.choose("solver.eta_y", rounded(0.2 * signal));
  }

  std::vector<Phase> make_phases() override {
    // The halves only judge the answer, and most of the solver's progress comes early.
    constexpr Index kMostStepsOfAHalf = 1000;
    const auto solver_of = [&](std::size_t k) {
      return matchings_[k].make_solver(config_.make_solver, config_.objective, config_.unit,
                                       run_.key("directions"), screen_ ? trust_[k] : 1);
    };
    std::vector<Phase> phases{{Phase::Role::kMain, kMainPhase, run_.steps, solver_of(0),
                               [this] { return metrics_of(whole().answer()); }}};
    for (std::size_t k = 1; k < matchings_.size(); ++k) {
      if (trust_[k] == 0) continue;
      phases.push_back({Phase::Role::kFollowUp, fmt::format("half_{}", k),
                        std::min(run_.steps, kMostStepsOfAHalf), solver_of(k),
                        [] { return Metrics(); }});
    }
    return phases;
  }

  Metrics losses(LossSample sample) override {
    return objective_values(whole().problem(), whole().solver(), sample);
  }

  std::optional<DerivativeReport> check_derivatives() override {
    return nestgrad::check_derivatives(whole().problem());
  }

  Findings conclude(Experiment* /*holdout*/) override {
    std::vector<std::string> names(data_.train.rows);
    for (Index i = 0; i < data_.train.rows; ++i)
      names[i] = std::to_string(data_.train.number_of(i));
    const Matching::Scored best = whole().answer();
    const Weights weights(std::move(names), best.weights);
    const Vector<double> equal = equal_weights(data_.train.rows);
    const double before = whole().gap().extreme(equal).size;
    const Metrics of_equal = metrics_of({equal, before});
    Findings findings{
        .metrics = {{"initial_discrepancy", find_metric(of_equal, "discrepancy").value_or(before)}},
        .baselines = {{"equal_weights", of_equal}},
        .files = {weights.csv(data_.train.origin)},
        .figures = {weights.figure("row")}};
    if (screen_) {
      report_screened(data_, *screen_, uses_solver(), best.weights,
                      CrossCheck(matchings_[1], matchings_[2]), findings);
    } else {
      report_unscreened(before, best, findings);
    }
    if (uses_solver()) warn_of_few_draws(findings);
    findings.result.put("x", best.weights);
    findings.result.put("y", whole().solver().answer().y);
    return findings;
  }

 private:
  Matching& whole() { return matchings_.front(); }
  bool uses_solver() const { return !screen_ || trust_[0] > 0; }

  bool wants_screen(Index source_rows, const Notify& notify) const {
    if (!config_.screens && !config_.screen_is_auto) return false;
    if (std::min(source_rows, data_.validation.rows) >= SourceScreen::kFewestRows) return true;
    const std::string need =
        fmt::format("problem.screen needs {} rows each of the source and the target",
                    SourceScreen::kFewestRows);
    if (!config_.screen_is_auto) throw InputError(need);
    notify(need + ", so the weights may fit only noise");
    return false;
  }

  void add_screened(std::span<const double> weights, std::vector<Index> targets) {
    matchings_.emplace_back(data_, coordinates_,
                            Matching::screened_rows(weights, std::move(targets)),
                            Vector<double>::Map(weights.data(), std::ssize(weights)));
  }

  Vector<double> starting_weights() {
    return screen_ ? whole().first()
                   : whole().on_all_rows(equal_weights(std::ssize(whole().rows().sources)));
  }

  /// Returns for each matching how far its answer goes toward the solver's weights. That is the
  /// share of the first weights' squared discrepancy that chance does not explain, as in the
  /// estimator of James and Stein. It is 0 if chance may explain the whole target's discrepancy,
  /// unless the likeness has shown that the populations differ.
  Pages<double> measure_trust() {
    const MomentGap::Chance chance = whole().gap().by_chance(whole().first());
    const bool is_real = screen_->uses_likeness || whole().first_discrepancy() > chance.rare;
    Pages<double> trust;
    for (Matching& matching : matchings_) {
      const double noise = chance.typical * chance.typical * data_.validation.rows /
                           std::ssize(matching.rows().targets);
      const double square = is_real ? std::pow(matching.first_discrepancy(), 2) : 0;
      trust.push_back(square > noise ? 1 - noise / square : 0);
    }
    return trust;
  }

  /// `discrepancy` is always in the data's units, whatever the solver minimizes.
  Metrics metrics_of(const Matching::Scored& scored) {
    Metrics metrics{{"discrepancy", scored.discrepancy},
                    {"effective_rows", 1 / scored.weights.squaredNorm()}};
    if (!config_.standardizes) return metrics;
    const Coordinates own = Coordinates::of_schema(data_.schema);
    metrics[0].value = MomentGap(data_, own, whole().rows().targets).extreme(scored.weights).size;
    metrics.insert(metrics.begin(), {"standardized_discrepancy", scored.discrepancy});
    return metrics;
  }

  void report_unscreened(double before, const Matching::Scored& best, Findings& findings) const {
    findings.answer = fmt::format(
        "With the weights, the discrepancy between the source and the target went from {:.4g} "
        "to {:.4g}. They are worth {} of the {}. They were fitted to these {}, so they will "
        "match others less closely.",
        before, best.discrepancy, with_commas(std::llround(1 / best.weights.squaredNorm())),
        count_of(data_.train.rows, "source row"), count_of(data_.validation.rows, "target row"));
    findings.advice =
        best.discrepancy < before
            ? "Train your model on the source with weights.csv as its sample weights."
            : "No weights were found that beat equal ones, so use the source as it is.";
  }

  /// A row's weight is informed only when that row is drawn. The defaults draw each 375 times or
  /// more.
  void warn_of_few_draws(Findings& findings) {
    constexpr double kFewestDraws = 50;
    const double draws =
        static_cast<double>(config_.batch) * run_.steps / std::ssize(whole().rows().sources);
    if (draws >= kFewestDraws) return;
    findings.notes.push_back(fmt::format(
        "With solver.batch = {} and {}, the solver drew each source row only about {:.2g} times, "
        "which is too few to match the target's moments. Raise the batch or --steps.",
        config_.batch, count_of(run_.steps, "step"), draws));
  }

  const DiscrepancyConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  Coordinates coordinates_;
  std::optional<SourceScreen> screen_;
  /// The whole target's comes first. With a screen, those of its two halves follow.
  std::deque<Matching> matchings_;
  std::span<const double> trust_;
};

}  // namespace

ProblemDescription describe_discrepancy() {
  return describe_problem<DiscrepancyConfig, Discrepancy>(
      "discrepancy", "weights on rows that match an unlabelled target", Nesting::kBoth,
      {{"data.label", ""},
       {"data.scaling", "none"},
       {"problem.screen", "auto"},
       {"problem.standardize", "auto"},
       {"problem.unit", "auto"},
       {"run.metrics_every", 250},
       {"solver.batch", "auto"},
       {"solver.eta_x", "auto"},
       {"solver.eta_y", "auto"},
       {"solver.beta", 0.1},
       {"solver.output", "average"}});
}

}  // namespace nestgrad
