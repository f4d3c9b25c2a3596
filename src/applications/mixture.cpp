#include <algorithm>
#include <numeric>

#include "applications/application.h"
#include "applications/mixture_problem.h"
#include "applications/model_file.h"
#include "applications/training.h"
#include "applications/weights.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Plain training on rows that take source j with the chance `weights[j]`. The weights are first
/// read when training starts, so they may be an earlier phase's answer.
Objective on_weighted_sources(Objective plain, const Categories& groups,
                              const ConstView<float>& weights) {
  plain.rows = std::ssize(groups.codes);  // Only to count samples: each slot's noise picks its row.
  plain.gradient = [gradient = plain.gradient, strata = groups.rows_by_name(), weights,
                    cumulative = std::vector<double>(),
                    rows = std::vector<Index>()](const Batch& batch, float weight,
                                                 ConstView<float> x, View<float> sum) mutable {
    if (cumulative.empty()) {
      cumulative.assign(weights.begin(), weights.end());
      std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
    }
    rows.resize(batch.size());
    for (Index i = 0; i < batch.size(); ++i) {
      Random random = batch.noise(i);
      const auto source = std::upper_bound(cumulative.begin(), cumulative.end() - 1,
                                           random.uniform() * cumulative.back());
      const std::vector<Index>& stratum = strata[source - cumulative.begin()];
      rows[i] = stratum[random.below(std::ssize(stratum))];
    }
    gradient({rows, batch.first_slot, batch.slots, batch.key}, weight, x, sum);
  };
  return plain;
}

class Mixture final : public Application {
 public:
  Settings defaults() const override {
    return {{"run.steps", 3000},         {"problem.spread", "auto"},   {"problem.radius", "auto"},
            {"solver.batch", "auto"},    {"solver.eta_x", "auto"},     {"solver.eta_y", "auto"},
            {"solver.beta", 0.1},        {"solver.output", "average"}, {"sgd.rate", "auto"},
            {"sgd.weight_decay", "auto"}};
  }

  DataNeeds needs() const override { return {.training_groups = true}; }

  void declare(Options& option) override {
    option("problem.objective", options_.objective, {"mixed", "per-source"},
           "Match the target by the mixture as a whole, or by each source on its own");
    option("problem.spread", options_.spread, kNonNegative,
           "C, which spreads the weight over sources in proportion to their rows");
    option("problem.radius", options_.radius, kPositive,
           "The bound on the length of the model that compares sources with the target");
    option("problem.smoothing", options_.smoothing, {1e-30, 1e30}, "c in |t|_c = sqrt(t^2 + c)");
    option("problem.final_steps", final_steps_, kPositive,
           "Steps that then train the final model on the weighted sources");
    model_.declare(option);
    make_solver_ = read_compositional_solver<float>(option, Composition::kDual);
    sgd_.declare(option);
    option("sgd.weight_decay", weight_decay_, kNonNegative,
           "The weight of |w|^2 / 2 in plain training");
  }

  void bind(const Data& data, const RunOptions& run, const Notify& /*notify*/) override {
    if (data.validation.empty()) {
      throw InputError("mixture needs some labelled rows of the target; give --validation FILE");
    }
    data_ = &data;
    run_ = &run;
    classifier_.emplace(model_, data.schema, std::ssize(data.schema.classes));
    sources_ = {&data.train, data.train.labels.codes};
    target_ = {&data.validation, data.validation.labels.codes};
  }

  void choose(Settings& settings) override {
    const Index count = std::ssize(data_->train.groups.names);
    const auto rows = static_cast<double>(data_->train.rows);
    // The harmonic mean, so that a huge source does not make the small ones dear.
    double fewest = rows, inverse_sizes = 0;
    for (const auto& stratum : data_->train.groups.rows_by_name()) {
      fewest = std::min<double>(fewest, stratum.size());
      inverse_sizes += 1 / std::max<double>(stratum.size(), 30);
    }
    settings.choose("problem.spread", rounded(0.02 * count / inverse_sizes));
    settings.choose("solver.batch", count * std::max<Index>(4, (256 + count - 1) / count));
    settings.choose("sgd.weight_decay", rounded(10 / rows));
    StableStep stable_step(*classifier_, sources_, data_->train.rows, run_->key("model"));
    const double step = stable_step(sgd_.batch, settings.find("sgd.weight_decay")->value.real);
    // In a wider ball the model tells the few target rows apart by their noise. Each layer of an
    // mlp takes an equal part of the length.
    const double layers = model_.kind == "linear" ? 1 : 1.0 + model_.hidden.size();
    settings.choose("problem.radius",
                    rounded(std::sqrt(layers) * std::pow(0.2 * std::sqrt(step), 1 / layers)));
    // h's curvature is 2 C / m_j, which is largest for the smallest source.
    const double curvature = 2 * settings.find("problem.spread")->value.real / fewest;
    settings.choose("solver.eta_x", rounded(std::min(0.03, 0.5 / curvature)));
    settings.choose("solver.eta_y", rounded(0.05 * step));
    settings.choose("sgd.rate", rounded(0.5 * step));
  }

  std::vector<Phase> plan() override {
    solver_ = make_solver_(
        problem_.emplace(*classifier_, sources_, target_, options_, run_->key("model")));
    const auto plain = [&](const Examples& examples, Population rows) {
      return cross_entropy_objective(*classifier_, examples, std::move(rows), weight_decay_,
                                     run_->key("model"));
    };
    const Objective equal = plain(sources_, problem_->layout().inner_rows);
    final_ = make_sgd(on_weighted_sources(equal, data_->train.groups, solver_->answer().x), sgd_);
    return {{Phase::Role::kMain, kMainPhase, run_->steps, solver_, [this] { return progress(); }},
            training(Phase::Role::kSequel, "final_model", final_),
            training(Phase::Role::kBaseline, "target_only",
                     make_sgd(plain(target_, data_->validation.rows), sgd_)),
            training(Phase::Role::kBaseline, "equal_weights", make_sgd(equal, sgd_))};
  }

  Findings conclude() override {
    const Answer<float> answer = solver_->answer();
    const Weights weights(data_->train.groups.names, answer.x.cast<double>());
    Findings findings{.files = {weights.csv()}, .remarks = weights.digest("source")};
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    findings.result.put_texts("names", weights.names);
    const ConstView<float> model = final_->answer().x;
    TrainedModel{model_, data_->schema, {model.begin(), model.end()}}.save(findings.result);
    return findings;
  }

 private:
  Phase training(Phase::Role role, const std::string& name,
                 const std::shared_ptr<Solver<float>>& sgd) {
    return {role, name, final_steps_, sgd,
            [this, sgd] { return accuracies(*classifier_, *data_, sgd->answer().x); }};
  }

  Metrics progress() const {
    const Answer<float> answer = solver_->answer();
    const bool mixed = options_.objective == MixtureOptions::Objective::kMixed;
    return {
        {"loss_gap", mixed ? std::abs(answer.x.dot(answer.z)) : answer.x.dot(answer.z.cwiseAbs())},
        {"effective_sources", 1 / answer.x.squaredNorm()}};
  }

  MixtureOptions options_;
  Index final_steps_ = 3000;
  double weight_decay_ = 0;
  ModelOptions model_;
  SgdOptions sgd_;
  SolverFactory<float, CompositionalProblem> make_solver_;

  const Data* data_ = nullptr;
  const RunOptions* run_ = nullptr;
  Examples sources_;
  Examples target_;
  std::optional<Classifier> classifier_;
  std::optional<MixtureProblem> problem_;
  std::shared_ptr<Solver<float>> solver_, final_;
};

}  // namespace

std::unique_ptr<Application> make_mixture() { return std::make_unique<Mixture>(); }

}  // namespace nestgrad
