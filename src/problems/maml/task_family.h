#pragma once

#include <memory>

#include "model/model_config.h"
#include "model/prediction/task_adaptation.h"
#include "model/prediction/trained_model.h"
#include "problems/maml/episodes.h"
#include "problems/maml/maml_problem.h"

namespace nestgrad {

/// What differs between maml on tasks that keep their labels, and on few-shot episodes.
class TaskFamily {
 public:
  /// All of it must outlive the family, but for `notify`.
  struct Setup {
    const Data& data;
    /// The sets to score.
    std::vector<const Dataset*> scored;
    const ModelConfig& model_config;
    const MamlOptions& options;
    RandomKey initial_key;
    const Notify& notify;
  };

  virtual ~TaskFamily() = default;

  /// Of the training tasks.
  virtual const std::vector<std::string>& names() const = 0;
  virtual void choose_defaults(Settings& settings) = 0;
  virtual std::unique_ptr<CompositionalProblem<float>> problem(const MamlOptions& options) = 0;
  /// On `scored[set]`, after adapting to each of its tasks.
  virtual std::vector<TaskScore> scores(std::size_t set, const ConstView<float>& model) = 0;
  virtual TrainedModel trained(const ConstView<float>& model) = 0;
};

std::unique_ptr<TaskFamily> make_labelled_tasks(const TaskFamily::Setup& setup);
std::unique_ptr<TaskFamily> make_few_shot_tasks(const TaskFamily::Setup& setup,
                                                const EpisodeOptions& episode);

}  // namespace nestgrad
