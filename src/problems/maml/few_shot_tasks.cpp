#include <fmt/core.h>

#include "base/interruption.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "nn/builtin_models.h"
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

  std::vector<LabelEvidence> label_evidence() override {
    std::vector<LabelEvidence> evidence(episodes_.task_count());
    if (data_.train.sparse() || data_.train.stored().external) return evidence;
    std::ranges::transform(episodes_.tasks(), evidence.begin(), [&](const auto& classes) {
      interruption_point();
      return neighbour_evidence(data_.train, data_.schema, classes);
    });
    return evidence;
  }

  void choose_defaults(Settings& settings) override {
    // On episodes, the first-order pullback learns far more slowly.
    settings.choose("problem.pullback", has_closed_form() ? "exact" : "finite-difference");
    const bool exact = settings.text("problem.pullback") == "exact";
    // Each row of a wider episode is compared with more others, at hardly any cost.
    constexpr Index kUsefulWays = 20;
    const Index widest = std::min(kUsefulWays, most_training_ways());
    settings.choose("problem.training_ways", exact ? std::max(episode_.ways, widest) : 0);
    const Index episode_rows = for_training(settings.integer("problem.training_ways")).rows();
    settings.choose("solver.batch", episode_rows > 2 * episode_.rows() ? 4 : 8);
    const auto step_rows = settings.integer("solver.batch") * episode_rows;

    settings.choose("run.metrics_every", 2000);
    settings.choose("run.epoch_steps", (data_.train.rows + step_rows - 1) / step_rows);
    settings.choose("model.norm_rows", episode_.rows());
    model_config_.choose_defaults(settings, step_rows, 0);
    settings.choose("solver.beta", 1.0);
    settings.choose("problem.evenness", 0.0);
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
    if (options.inner.pullback != Pullback::kExact) {
      if (for_training(options_.training_ways).ways != episode_.ways)
        throw InputError("problem.training_ways needs problem.pullback = \"exact\"");
      return std::make_unique<FewShotProblem>(classifier_, episodes_, options, key_);
    }
    if (!closed_form_) prepare_closed_form();
    return std::make_unique<FewShotProblem>(classifier_, *training_episodes_, options, key_,
                                            &*closed_form_);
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
  /// Whether ZeroHeadLoss applies. It needs layers below the last that take an episode in one pass.
  bool has_closed_form() const {
    return options_.zero_head && builtin_body(model_config_.options.kind) != nullptr &&
           classifier_.statistic_count() > 0;
  }

  Index most_training_ways() const {
    return std::min(episodes_.fewest_classes(),
                    ModelOptions::kMostNormRows / (episode_.shots + episode_.queries));
  }

  EpisodeOptions for_training(Index ways) const {
    EpisodeOptions options = episode_;
    if (ways > 0) options.ways = ways;
    return options;
  }

  void prepare_closed_form() {
    if (!has_closed_form()) {
      throw InputError(
          "the exact pullback needs problem.zero_head, and a built-in model with batch norm");
    }
    const EpisodeOptions training = for_training(options_.training_ways);
    const Index most = most_training_ways();
    if (training.ways > most || training.ways < episode_.ways) {
      throw InputError(fmt::format(
          "problem.training_ways must lie from {} to {} here, since every task needs that many "
          "classes, and an episode has at most {} rows",
          episode_.ways, most, ModelOptions::kMostNormRows));
    }
    training_episodes_.emplace(data_.train, training, ignore_notice);
    closed_form_.emplace(model_config_.options, data_.schema, model_config_.augmentation,
                         training.rows(), options_.inner.size / episode_.ways);
  }

  const Data& data_;
  const ModelConfig& model_config_;
  const MamlOptions& options_;
  EpisodeOptions episode_;
  RandomKey key_;
  Classifier classifier_;
  Episodes episodes_;
  std::vector<Episodes> scored_;
  std::optional<Episodes> training_episodes_;
  std::optional<ZeroHeadLoss> closed_form_;
};

}  // namespace

std::unique_ptr<TaskFamily> make_few_shot_tasks(const TaskFamily::Setup& setup,
                                                const EpisodeOptions& episode) {
  return std::make_unique<FewShotTasks>(setup, episode);
}

}  // namespace nestgrad
