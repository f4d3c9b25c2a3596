// The `mixture` problem weights several labelled sources so that their mixture resembles a target.
// The main phase solves MixtureProblem for the weights, and the phase `final_model` then trains a
// model on the sources in those proportions. The baselines train on the target alone, and on
// equally weighted sources. See docs/methods/mixture.md.

#include <algorithm>
#include <numeric>

#include "model/model_config.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/mixture/mixture_problem.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

/// Draws training rows so that source j has the probability `weights[j]`. The weights are not read
/// until the first pick, so they may be a view of an earlier phase's answer.
class WeightedSources {
 public:
  WeightedSources(const Categories& groups, const ConstView<float>& weights)
      : strata_(groups.rows_by_name()), weights_(weights) {}

  Index pick(Random random) {
    if (cumulative_.empty()) {
      cumulative_.assign(weights_.begin(), weights_.end());
      std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
    }
    const auto source = std::upper_bound(cumulative_.begin(), cumulative_.end() - 1,
                                         random.uniform() * cumulative_.back());
    const std::vector<Index>& stratum = strata_[source - cumulative_.begin()];
    return stratum[random.below(std::ssize(stratum))];
  }

 private:
  std::vector<std::vector<Index>> strata_;
  ConstView<float> weights_;
  std::vector<double> cumulative_;
};

struct MixtureConfig final : ProblemConfig {
  void declare(Options& option) override {
    option("problem.objective", objective.objective, {"mixed", "per-source"},
           "Match the target by the mixture as a whole, or by each source on its own");
    option("problem.spread", objective.spread, kNonNegative,
           "The penalty C that pulls the sources' weights toward their shares of the rows");
    option("problem.radius", objective.radius, kPositive,
           "The bound on the length of the model that compares sources with the target");
    option("problem.smoothing", objective.smoothing, {1e-30, 1e30}, "c in |t|_c = sqrt(t^2 + c)");
    option.steps("problem.final_steps", final_steps, kPositive,
                 "Steps that then train the final model on the weighted sources");
    model.declare(option);
    // A deep adversary memorizes a small target, and weight then leaks to unlike sources.
    linear_adversary = model.is_deep();
    option("problem.linear_adversary", linear_adversary,
           "Compare sources with the target through a linear model, whatever the final model is");
    make_solver = read_compositional_solver<float>(option, Composition::kDual);
    sgd.declare(option);
    option("sgd.weight_decay", weight_decay, kNonNegative,
           "The weight of |w|^2 / 2 in plain training");
  }

  DataNeeds needs() const override { return model.needs({.training_groups = true}); }
  const ModelConfig* model_config() const override { return &model; }

  MixtureOptions objective;
  Index final_steps = 3000;
  ModelConfig model;
  bool linear_adversary = false;
  SolverFactory<float, CompositionalProblem> make_solver;
  SgdOptions sgd;
  double weight_decay = 0;
};

Examples target_examples(const Data& data) {
  if (data.validation.empty()) {
    throw InputError("mixture needs some labelled rows of the target; give --validation FILE");
  }
  return {&data.validation, data.validation.labels.codes};
}

class Mixture final : public Experiment {
 public:
  Mixture(const MixtureConfig& config, const Data& data, const RunOptions& run,
          const Notify& notify)
      : config_(config),
        data_(data),
        run_(run),
        sources_{&data.train, data.train.labels.codes},
        target_(target_examples(data)),
        model_(config.model.resolved(data.schema, run.threads)),
        classifier_(model_.classifier(data.schema, std::ssize(data.schema.classes), notify)) {
    if (config.linear_adversary)
      linear_.emplace(Classifier::linear(data.schema, classifier_.outputs()));
  }

  /// The model is trained only after the weights are known, so held-out rows cannot show the
  /// progress of the main phase, and the run never stops early.
  SelectionCriterion criterion() const override {
    return {.source = Holdout::Source::kValidationRows,
            .metric = "test_accuracy",
            .usual_steps = 3000,
            .tuned = {"problem.spread", "problem.radius", "sgd.rate", "sgd.weight_decay"}};
  }

  void choose_defaults(Settings& settings) override {
    const Index count = std::ssize(data_.train.groups.names);
    const auto rows = static_cast<double>(data_.train.rows);
    // The spread follows the harmonic mean of the sources' sizes. With the plain mean, one huge
    // source would make the penalty on the small ones too large.
    double fewest = rows, inverse_sizes = 0;
    for (const auto& stratum : data_.train.groups.rows_by_name()) {
      fewest = std::min<double>(fewest, stratum.size());
      inverse_sizes += 1 / std::max<double>(stratum.size(), 30);
    }
    settings.choose("problem.spread", rounded(0.02 * count / inverse_sizes));
    // The batch is a multiple of the number of sources, so that it has equally many rows of each.
    settings.choose("solver.batch", count * std::max<Index>(4, (256 + count - 1) / count));
    model_.choose_defaults(settings, 1, 0);
    settings.choose("sgd.weight_decay", rounded(10 / rows));
    settings.choose("problem.linear_adversary", config_.linear_adversary);
    const auto stable_step = [&](Classifier& model) {
      return StableStepSize(model, sources_, data_.train.rows, run_.key("model"))(
          config_.sgd.batch, settings.number("sgd.weight_decay"));
    };
    const double step = stable_step(adversary());
    settings.choose("problem.radius", rounded(radius_for(step)));
    // The step of x is limited by the curvature of h, which is 2 C / m_j and so is largest for the
    // smallest source.
    const double curvature = 2 * settings.number("problem.spread") / fewest;
    settings.choose("solver.eta_x", rounded(std::min(0.03, 0.5 / curvature)));
    settings.choose("solver.eta_y", rounded(0.05 * step));
    choose_scaling(
        settings, "sgd", model_.is_deep(), "rate",
        [&] { return 0.5 * (linear_ ? stable_step(classifier_) : step); }, model_.adam_rate());
  }

  std::vector<Phase> make_phases() override {
    solver_ = config_.make_solver(
        problem_.emplace(adversary(), sources_, target_, config_.objective, run_.key("model")));
    Objective weighted = plain(sources_, data_.train.rows);
    weighted_.emplace(data_.train.groups, solver_->answer().x);
    weighted.pick = [this](Random random) { return weighted_->pick(random); };
    final_ = make_sgd(weighted, config_.sgd);
    return {{Phase::Role::kMain, kMainPhase, run_.steps, solver_, [this] { return progress(); }},
            {Phase::Role::kFollowUp, "final_model", config_.final_steps, final_,
             [this] { return accuracies(classifier_, data_, final_model()); }},
            baseline("target_only", target_, data_.validation.rows),
            baseline("equal_weights", sources_, problem_->layout().inner_rows)};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!linear_ && !model_.traits().smooth) return std::nullopt;
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude(Experiment* /*holdout*/) override {
    const Answer<float> answer = solver_->answer();
    const Weights weights(data_.train.groups.names, answer.x.cast<double>());
    Findings findings{.files = {weights.csv()},
                      .remarks = weights.summary("source"),
                      .figures = {weights.figure("source")}};
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    findings.result.put_texts("names", weights.names);
    TrainedModel{model_.options, data_.schema, final_model()}.save(findings.result);
    return findings;
  }

 private:
  Classifier& adversary() { return linear_ ? *linear_ : classifier_; }

  /// Returns the default radius of the adversary's ball, given its stable step. The ball is small,
  /// because in a wider one the adversary fits the noise of the few target rows. The layers of an
  /// mlp share the length equally. Any other nonlinear model gets the length of its initial
  /// parameters, because a deep network passes no signal with less.
  double radius_for(double step) const {
    const bool linear = linear_ || model_.is_linear();
    if (!linear && (model_.is_deep() || !model_.traits().uses_hidden)) {
      Vector<float> start(classifier_.parameter_count());
      classifier_.initialize(start, run_.key("model"));
      return start.norm();
    }
    const double layers = linear ? 1 : 1.0 + model_.options.hidden.size();
    return std::sqrt(layers) * std::pow(0.2 * std::sqrt(step), 1 / layers);
  }

  Objective plain(const Examples& examples, const Population& rows) {
    return cross_entropy_objective(classifier_, examples, rows, config_.weight_decay,
                                   run_.key("model"));
  }

  Phase baseline(const std::string& name, const Examples& examples, const Population& rows) {
    const std::shared_ptr<Solver<float>> sgd = make_sgd(plain(examples, rows), config_.sgd);
    return {Phase::Role::kBaseline, name, config_.final_steps, sgd, [this, sgd, &examples, rows] {
              return accuracies(classifier_, data_,
                                classifier_.freeze(sgd->answer().x, *examples.data, rows));
            }};
  }

  FrozenModel final_model() {
    std::vector<Index> rows(classifier_.calibration_rows());
    for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = weighted_->pick(Batch().noise(i));
    return classifier_.freeze(final_->answer().x, data_.train, rows);
  }

  Metrics progress() const {
    const Answer<float> answer = solver_->answer();
    const bool mixed = config_.objective.objective == MixtureOptions::Objective::kMixed;
    return {
        {"loss_gap", mixed ? std::abs(answer.x.dot(answer.z)) : answer.x.dot(answer.z.cwiseAbs())},
        {"effective_sources", 1 / answer.x.squaredNorm()}};
  }

  const MixtureConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  Examples sources_;
  Examples target_;
  const ModelConfig model_;
  Classifier classifier_;
  /// The linear adversary, if problem.linear_adversary is set. Otherwise `classifier_` is the
  /// adversary too.
  std::optional<Classifier> linear_;
  std::optional<MixtureProblem> problem_;
  std::optional<WeightedSources> weighted_;
  std::shared_ptr<Solver<float>> solver_, final_;
};

}  // namespace

ProblemDescription describe_mixture() {
  return describe_problem<MixtureConfig, Mixture>(
      "mixture", "which sources to train on for a target", Nesting::kDual,
      ModelConfig::with_defaults({{"problem.spread", "auto"},
                                  {"problem.radius", "auto"},
                                  {"solver.batch", "auto"},
                                  {"solver.eta_x", "auto"},
                                  {"solver.eta_y", "auto"},
                                  {"solver.beta", 0.1},
                                  {"solver.output", "average"},
                                  {"sgd.rate", "auto"},
                                  {"sgd.weight_decay", "auto"},
                                  {"sgd.scaling", "auto"},
                                  {"problem.linear_adversary", "auto"}}));
}

}  // namespace nestgrad
