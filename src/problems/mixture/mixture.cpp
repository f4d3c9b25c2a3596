// The `mixture` problem weights several labelled sources so that their mixture resembles a target.
// The main phase is a SourceWeighting, and the phase `final_model` then trains a model on the
// sources in those proportions. Further trainings give the baselines, and what each source is
// worth. See docs/methods/mixture.md.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "math/standard_error.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "problems/accuracy_answer.h"
#include "problems/catalog.h"
#include "problems/importance_report.h"
#include "problems/mixture/label_screen.h"
#include "problems/mixture/worth.h"

namespace nestgrad {
namespace {

std::unique_ptr<SourceWeighting> make_weighting(MixtureSetup& setup) {
  using enum MixtureConfig::Method;
  return setup.config.method == kDiscriminator ? make_discriminator_weighting(setup)
         : setup.config.method == kAdversary   ? make_adversary_weighting(setup)
                                               : make_gradient_weighting(setup);
}

class Mixture final : public Experiment {
 public:
  Mixture(const MixtureConfig& config, const Data& data, const RunOptions& run,
          const Notify& notify)
      : config_(config), data_(data), setup_(config, data, run, notify) {}

  /// The model is trained only after the weights are known, so held-out rows cannot show the
  /// progress of the main phase, and the run never stops early. The target decides only a few
  /// weights, so its own rows can score the final model. Rows are held out for the baseline
  /// target_only, unless that has folds.
  SelectionCriterion criterion() const override {
    SelectionCriterion criterion{
        .source = Holdout::Source::kValidationRows,
        .metric = "test_accuracy",
        .usual_steps = weighting_->usual_steps(),
        .tuned = {"problem.spread", "problem.radius", "sgd.rate", "sgd.weight_decay"}};
    if (matches_gradients()) {
      criterion.source = Holdout::Source::kNothing;
      criterion.metric = setup_.is_text() ? "validation_perplexity" : "validation_accuracy";
    } else if (setup_.model.is_cross_fitted()) {
      criterion.validation_metric = "validation_accuracy";
      criterion.out_of_fold_rows = data_.test.empty() ? data_.validation.rows : 0;
    }
    return criterion;
  }

  Model* scoring_model() override { return &setup_.classifier; }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.objective", config_.objective);
    if (config_.method == MixtureConfig::Method::kDiscriminator)
      settings.choose("model.folds", setup_.model.options.folds);
    choose_plain_training(settings);
    settings.choose("problem.worth", setup_.run.baselines && Worth::is_affordable(setup_));
    weighting_->choose_defaults(settings);
    setup_.model.choose_defaults(settings, 1, 0);
  }

  std::vector<Phase> make_phases() override {
    std::vector<Phase> phases{{Phase::Role::kMain, kMainPhase, setup_.run.steps,
                               weighting_->make_method(), [this] { return progress(); }}};
    if (config_.method != MixtureConfig::Method::kDiscriminator && !setup_.is_text())
      phases.push_back(screen_.emplace(setup_).phase());
    const auto add = [&](Phase::Role role, const char* name, MixtureTraining& training) {
      phases.push_back(training.phase(role, name));
      phases.back().evaluate = [&training] { return training.metrics(); };
    };
    add(Phase::Role::kFollowUp, MixtureTraining::kFinalPhase, final_.emplace(setup_, [this] {
      return MixtureTraining::Blend{found().weights.values, found().class_factors};
    }));
    const auto add_baseline = [&](const char* name, const Vector<double>& shares) {
      add(Phase::Role::kBaseline, name,
          baselines_.emplace_back(setup_, [shares] { return MixtureTraining::Blend{shares}; }));
    };
    if (!matches_gradients())
      add(Phase::Role::kBaseline, "target_only", baselines_.emplace_back(setup_));
    add_baseline("equal_weights", Vector<double>::Ones(setup_.source_count()));
    constexpr double kUnequalSizes = 1.5;
    const Vector<double> sizes = setup_.sizes();
    if (!matches_gradients() && sizes.maxCoeff() > kUnequalSizes * sizes.minCoeff())
      add_baseline("all_rows", sizes);
    // A hold-out run, and so a trial of `tune`, reports no worth.
    if (config_.measures_worth && setup_.source_count() > 1 && !data_.test_is_held_out) {
      worth_.emplace(setup_, [this]() -> const SourceWeights& { return found(); });
      worth_->add_phases(phases);
    }
    return phases;
  }

  Metrics losses(LossSample sample) override { return weighting_->losses(sample); }

  std::optional<DerivativeReport> check_derivatives() override {
    return weighting_->check_derivatives();
  }

  Findings conclude(Experiment* holdout) override {
    const Weights& weights = found().weights;
    Mixture& scored =
        holdout != nullptr && data_.test.empty() ? dynamic_cast<Mixture&>(*holdout) : *this;
    Findings findings{.files = {weights.csv()},
                      .remarks = weights.summary("source"),
                      .figures = {weights.figure("source")},
                      .notes = notes(),
                      .revised = {effective_sources(weights)},
                      .answer = weights_answer() + scored.model_answer(),
                      .advice = advice()};
    if (setup_.run.baselines) findings.details = {{kLeadError, scored.lead_error()}};
    if (worth_) worth_->report(*final_, findings);
    if (!setup_.is_text()) {
      const FrozenModel model = scored.final_->model();
      report_importance({scored.setup_.classifier, model}, scored.data_, findings,
                        {.training_rows_are_typical = false});
    }
    findings.result.put("x", Vector<float>(weights.values.cast<float>()));
    findings.result.put("y", weighting_->adversary());
    findings.result.put_texts("names", weights.names);
    TrainedModel{setup_.model.options, data_.schema, final_->model()}.save(findings.result);
    return findings;
  }

 private:
  bool matches_gradients() const { return config_.method == MixtureConfig::Method::kGradients; }

  void choose_plain_training(Settings& settings) {
    const ModelConfig& model = setup_.model;
    if (model.is_cross_fitted()) {
      choose_cross_fitted_sgd(settings, model.options, data_);
      settings.choose("problem.final_steps", cross_fitted_steps(data_.schema, data_.train.rows));
      settings.choose("sgd.weight_decay", cross_fitted_decay(model.options, data_));
    } else if (matches_gradients() || model.is_module()) {
      const ModuleDefaults& module = setup_.module;
      const bool text = setup_.is_text(), large = module.is_large();
      settings.choose("sgd.batch", !text ? module.batch() : large ? 8 : 16);
      settings.choose("problem.final_steps", !text ? module.steps(5) : large ? 60 : 400);
      settings.choose("sgd.weight_decay", 0.0);
      module.choose_adam(settings, "sgd", "rate");
      settings.choose("sgd.rate", 0.01);
    } else {
      settings.choose("sgd.batch", config_.sgd.batch);
      settings.choose("problem.final_steps", 3000);
      settings.choose("sgd.weight_decay", rounded(10 / static_cast<double>(data_.train.rows)));
      const auto plain_rate = [&] {
        StableStepSize stable_step(setup_.classifier, setup_.sources, data_.train.rows,
                                   setup_.run.key("model"));
        return 0.5 * stable_step(config_.sgd.batch, settings.number("sgd.weight_decay"));
      };
      choose_scaling(settings, "sgd", model.is_deep(), "rate", plain_rate, model.adam_rate());
    }
  }

  static Metric effective_sources(const Weights& weights) {
    return {"effective_sources", 1 / weights.values.squaredNorm()};
  }

  Metrics progress() {
    latest_.reset();
    const SourceWeights& own = latest_.emplace(weighting_->weigh());
    Metrics metrics = own.metrics;
    metrics.push_back(effective_sources(own.weights));
    return metrics;
  }

  /// It is not called before the main phase and the screen have ended.
  const SourceWeights& found() {
    if (found_) return *found_;
    // The main phase is evaluated after its last step, unless the run was resumed beyond it.
    SourceWeights own = latest_ ? *latest_ : weighting_->weigh();
    if (screen_) screen_->apply(own);
    return found_.emplace(std::move(own));
  }

  std::string weights_answer() {
    const Weights& weights = found().weights;
    std::string text = "The mixture that best matches the target is " + weights.leaders();
    if (weights.low.size() > 0) {
      const double span = std::ceil(100 * (weights.high - weights.low).maxCoeff());
      text += "; no 90% interval of a weight spans more than " +
              count_of(std::max<Index>(1, std::llround(span)), "point");
    }
    text += '.';
    const auto name_the_unused = [&](const std::vector<Index>& sources, const char* one,
                                     const char* several) {
      if (!sources.empty())
        text += ' ' + setup_.quoted(sources) + (sources.size() > 1 ? several : one);
    };
    name_the_unused(found().uninformative,
                    " gets no weight, since its labels show no link to the features.",
                    " get no weight, since their labels show no link to the features.");
    name_the_unused(found().misleading,
                    " gets no weight, since a model of it does worse on the target than guessing.",
                    " get no weight, since models of them do worse on the target than guessing.");
    return text + found().warnings + " A model was trained on the mixture" + shift_answer() + ". ";
  }

  std::string shift_answer() {
    const Vector<double>& factors = found().class_factors;
    if (factors.size() == 0) return "";
    Index most = 0, least = 0;
    const double times = factors.maxCoeff(&most) / factors.minCoeff(&least);
    return fmt::format(
        ", with a row of {} counted {:.1f} times as much as one of {}, since the classes have "
        "other shares in the target than its features explain",
        quote(data_.schema.classes[most]), times, quote(data_.schema.classes[least]));
  }

  std::string advice() {
    if (!found().is_usable)
      return "Check the sources' labels, or get more of them, before you use these weights.";
    if (setup_.is_text())
      return "Draw your training text from the sources in the shares of weights.csv.";
    return fmt::format(
        "Draw your training rows from the sources in the shares of weights.csv{}, or label new "
        "rows with `nestgrad predict`.",
        found().class_factors.size() > 0 ? " and weight the classes too" : "");
  }

  std::string model_answer() {
    if (!setup_.is_text()) return accuracy_answer(setup_.classifier, final_->model(), data_, false);
    return fmt::format("Its perplexity on the {} text is {:.4g}.",
                       data_.test.empty() ? "target's" : "test", final_->metrics()[0].value);
  }

  std::vector<std::string> notes() {
    constexpr double kWideInterval = 0.25;
    constexpr Index kFewTargetRows = 15;
    std::vector<std::string> notes = found().notes;
    if (criterion().out_of_fold_rows > 0) {
      notes.insert(notes.begin(),
                   "Those rows also chose the weights, which flatters the figures a little.");
    }
    const Weights& weights = found().weights;
    if (weights.low.size() > 0 && (weights.high - weights.low).maxCoeff() > kWideInterval) {
      notes.emplace_back(
          "Some weights are uncertain, as their intervals show. More rows of the target would "
          "narrow them.");
    }
    if (!setup_.is_text() && data_.validation.rows < kFewTargetRows) {
      notes.push_back(fmt::format(
          "The target's {} can show neither which sources suit it nor how sure that is.",
          count_of(data_.validation.rows, "row")));
    }
    if (setup_.run.steps < weighting_->usual_steps() / 4) {
      notes.push_back(fmt::format(
          "With solver.batch = {}, {} see too few rows to tell the sources apart, so the weights "
          "may be too even. The default is {}.",
          config_.batch, count_of(setup_.run.steps, "step"),
          count_of(weighting_->usual_steps(), "step")));
    }
    if (!config_.measures_worth && setup_.run.baselines && setup_.source_count() > 1) {
      notes.emplace_back(
          "problem.worth = true scores the target with and without each source, at the cost of one "
          "more training for each.");
    }
    return notes;
  }

  /// The standard error of the final model's lead over the best baseline, on the same rows.
  double lead_error() {
    const Dataset& set = data_.test.empty() ? data_.validation : data_.test;
    const double sign = setup_.is_text() ? -1 : 1;
    MixtureTraining& best = *std::ranges::max_element(
        baselines_, {}, [&](MixtureTraining& own) { return sign * own.row_scores(set).mean(); });
    const double error = standard_error(final_->row_scores(set) - best.row_scores(set));
    return setup_.is_text() ? error * std::exp(final_->row_scores(set).mean()) : error;
  }

  const MixtureConfig& config_;
  const Data& data_;
  MixtureSetup setup_;
  const std::unique_ptr<SourceWeighting> weighting_ = make_weighting(setup_);
  std::optional<LabelScreen> screen_;
  /// The weights at the latest evaluation, and the final ones after the screen.
  std::optional<SourceWeights> latest_, found_;
  std::optional<MixtureTraining> final_;
  std::deque<MixtureTraining> baselines_;
  std::optional<Worth> worth_;
};

}  // namespace

ProblemDescription describe_mixture() {
  Settings defaults;
  for (const char* key :
       {"problem.objective", "problem.spread", "problem.radius", "problem.linear_adversary",
        "problem.final_steps", "problem.worth", "problem.pooled_share", "model.folds",
        "solver.batch", "solver.eta_x", "solver.eta_y", "solver.beta", "solver.output", "sgd.rate",
        "sgd.weight_decay", "sgd.scaling", "sgd.batch"}) {
    defaults.set(key, "auto");
  }
  return describe_problem<MixtureConfig, Mixture>(
      "mixture", "which sources to train on for a target", Nesting::kDual,
      ModelConfig::with_defaults(defaults));
}

}  // namespace nestgrad
