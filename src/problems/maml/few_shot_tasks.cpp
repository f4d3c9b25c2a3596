#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/maml/few_shot_problem.h"
#include "problems/maml/task_family.h"

namespace nestgrad {
namespace {

/// The form of `maml` that trains and scores on few-shot episodes.
class FewShotTasks final : public TaskFamily {
 public:
  FewShotTasks(const Setup& setup, const EpisodeOptions& episode)
      : data_(setup.data),
        model_config_(setup.model_config),
        options_(setup.options),
        episode_(episode),
        key_(setup.initial_key),
        classifier_(model_config_.classifier(data_.schema, episode.ways, setup.notify)),
        episodes_(data_.train, episode, setup.notify) {
    if (classifier_.feature_count() == 0) {
      throw InputError("few-shot episodes need a model whose last layer is dense, and " +
                       model_config_.options.kind + " has none");
    }
    for (const Dataset* set : setup.scored) {
      scored_.push_back(set == &data_.train ? episodes_ : Episodes(*set, episode, setup.notify));
    }
  }

  const std::vector<std::string>& names() const override { return episodes_.names(); }

  void choose_defaults(Settings& settings) override {
    settings.choose("solver.batch", 8);
    const auto step_rows = settings.integer("solver.batch") * episode_.rows();

    settings.choose("run.metrics_every", 2000);
    settings.choose("run.epoch_steps", (data_.train.rows + step_rows - 1) / step_rows);
    settings.choose("model.norm_rows", episode_.rows());
    model_config_.choose_defaults(settings, step_rows, 0);
    settings.choose("solver.beta", 1.0);
    // On episodes, the first-order pullback learns far more slowly.
    settings.choose("problem.pullback", "finite-difference");
    settings.choose("problem.weight_decay", 0.0);
    // The adapting step gives a class a logit of step / ways times a dot product of features, each
    // of size about 1. This step size therefore makes that logit about 10.
    settings.choose("problem.inner_step",
                    rounded(10.0 * episode_.ways / classifier_.feature_count()));
    const auto plain_rate = [] { return 0.1; };
    choose_scaling(settings, "solver", true, "eta_x", plain_rate, 3 * kAdamRate);
    settings.choose("solver.eta_y", rounded(1e-3 / names().size()));
  }

  std::unique_ptr<CompositionalProblem<float>> problem(const MamlOptions& options) override {
    return std::make_unique<FewShotProblem>(classifier_, episodes_, options, key_);
  }

  std::vector<TaskScore> scores(std::size_t set, const ConstView<float>& model) override {
    return FewShotProblem(classifier_, scored_[set], options_, key_)
        .scores(episode_.test_episodes, model);
  }

  TrainedModel trained(const ConstView<float>& model) override {
    return {.options = model_config_.options,
            .schema = data_.schema,
            .shared = classifier_.freeze(model, data_.train, Population(data_.train.rows)),
            .inner_step = options_.inner.size,
            .ways = episode_.ways};
  }

 private:
  const Data& data_;
  const ModelConfig& model_config_;
  const MamlOptions& options_;
  EpisodeOptions episode_;
  RandomKey key_;
  Classifier classifier_;
  Episodes episodes_;
  std::vector<Episodes> scored_;
};

}  // namespace

std::unique_ptr<TaskFamily> make_few_shot_tasks(const TaskFamily::Setup& setup,
                                                const EpisodeOptions& episode) {
  return std::make_unique<FewShotTasks>(setup, episode);
}

}  // namespace nestgrad
