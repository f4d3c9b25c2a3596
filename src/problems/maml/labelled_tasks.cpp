#include <cmath>

#include "model/cross_fitting.h"
#include "model/module_defaults.h"
#include "model/training.h"
#include "problems/importance_report.h"
#include "problems/maml/task_family.h"

namespace nestgrad {
namespace {

/// The form of `maml` in which all tasks share the same labels.
class LabelledTasks final : public TaskFamily {
 public:
  explicit LabelledTasks(const Setup& setup)
      : data_(setup.data),
        model_config_(setup.model_config),
        options_(setup.options),
        key_(setup.initial_key),
        classifier_(model_config_.classifier(data_.schema, std::ssize(data_.schema.classes),
                                             setup.notify)) {
    for (const Dataset* set : setup.scored) {
      scored_.emplace_back(train_, *set, setup.notify);
      evaluation_rows_ += set->rows + 3 * data_.train.rows;
    }
  }

  const std::vector<std::string>& names() const override { return data_.train.groups.names; }

  std::vector<LabelEvidence> label_evidence() override {
    // The test's models have few steps, which a shallow model can take at a high rate.
    const bool is_shallow = !model_config_.is_deep() && !model_config_.is_module();
    return cross_validated_evidence(classifier_, train_,
                                    is_shallow ? 10 * kAdamRate : model_config_.adam_rate());
  }

  void choose_defaults(Settings& settings) override {
    constexpr Index kUsualBatch = 64;
    settings.choose("solver.batch", kUsualBatch);
    if (model_config_.is_module()) {
      const ModuleDefaults module(classifier_, data_.train.rows);
      module.choose_adam(settings, "solver", "eta_x");
      settings.choose("problem.weight_decay", 0.0);
    }
    const auto batch = settings.integer("solver.batch");
    const Index step_rows = batch * std::ssize(names());
    model_config_.choose_defaults(settings, 3 * step_rows, evaluation_rows_);

    settings.choose("run.epoch_steps", (data_.train.rows + step_rows - 1) / step_rows);
    // With a smaller batch, z averages over more steps. Below 0.1 it lags too far behind x, on
    // the letter table.
    settings.choose("solver.beta", rounded(std::clamp(0.5 * batch / kUsualBatch, 0.1, 0.5)));
    // A task's loss has a standard error near 0.5 / sqrt(rows). A difference of that size then
    // changes its weight by a quarter.
    settings.choose("problem.evenness",
                    rounded(2 / std::sqrt(static_cast<double>(data_.train.rows) / names().size())));
    settings.choose("problem.pullback", "first-order");
    settings.choose("problem.training_ways", 0);
    settings.choose("problem.weight_decay", rounded(10.0 / data_.train.rows));
    StableStepSize stable_step(classifier_, train_, data_.train.rows, key_);
    const double decay = settings.number("problem.weight_decay");
    // Twice this step often adapts better on tables, but overshoots if the tasks' features differ.
    // It is part of the objective, so a small batch must not shrink it.
    settings.choose("problem.inner_step",
                    rounded(stable_step(std::max(batch, kUsualBatch), decay)));
    choose_scaling(
        settings, "solver", model_config_.is_deep(), "eta_x",
        [&] { return 0.5 * stable_step(batch, decay); }, model_config_.adam_rate());
    settings.choose("solver.eta_y", rounded(0.05 / names().size()));
  }

  std::unique_ptr<CompositionalProblem<float>> problem(const MamlOptions& options) override {
    return std::make_unique<MamlProblem>(classifier_, train_, options, key_);
  }

  std::vector<TaskScore> scores(std::size_t set, const ConstView<float>& model) override {
    return scored_[set].scores(classifier_, model, options_.inner.size);
  }

  Losses losses(const ConstView<float>& model, double draws) override {
    constexpr Index kMostRows = 2000;
    const std::vector<std::vector<Index>> tasks = data_.train.groups.rows_by_name();
    Losses losses{Vector<double>::Zero(std::ssize(tasks)), Vector<double>::Zero(std::ssize(tasks))};
    for (Index task = 0; task < std::ssize(tasks); ++task) {
      const std::vector<Index> rows = evenly_spaced(tasks[task], kMostRows);
      if (rows.empty()) continue;
      const FrozenModel own = adapted(classifier_, train_, rows, model, options_.inner.size);
      Eigen::ArrayXd each(rows.size());
      classifier_.add_gradient(train_, own.batch_of(rows), std::array{own.parameters.data()},
                               empty_view<float>(), [&](Index, Index i, float loss) {
                                 each[i] = loss;
                                 return 0.0F;
                               });
      losses.means[task] = each.mean();
      losses.errors[task] =
          std::sqrt((each - each.mean()).square().mean() * (1.0 / tasks[task].size() + 1 / draws));
    }
    return losses;
  }

  TrainedModel trained(const ConstView<float>& model) override {
    TrainedModel result{
        .options = model_config_.options,
        .schema = data_.schema,
        .shared = classifier_.freeze(model, data_.train, Population(data_.train.rows)),
        .inner_step = options_.inner.size};
    result.adapt(data_.train);
    return result;
  }

  /// The rows of new tasks are left out, since no model is adapted to them.
  void add_importance(const TrainedModel& model, Findings& findings) override {
    const auto labels_of = [&](const Dataset& set) {
      std::vector<std::int32_t> labels = set.labels.codes;
      for (Index row = 0; row < set.rows; ++row) {
        if (&model.parameters_of(set, row) == &model.shared) labels[row] = Categories::kUnknown;
      }
      return labels;
    };
    report_importance({classifier_, std::bind_front(&TrainedModel::parameters_of, &model)}, data_,
                      findings, {.labels_of = labels_of});
  }

 private:
  const Data& data_;
  const ModelConfig& model_config_;
  const MamlOptions& options_;
  RandomKey key_;
  Classifier classifier_;
  Examples train_{&data_.train, data_.train.labels.codes};
  std::vector<ScoredTasks> scored_;
  Index evaluation_rows_ = 0;
};

}  // namespace

std::unique_ptr<TaskFamily> make_labelled_tasks(const TaskFamily::Setup& setup) {
  return std::make_unique<LabelledTasks>(setup);
}

}  // namespace nestgrad
