#pragma once

#include <memory>

#include "model/model_config.h"
#include "model/prediction/task_adaptation.h"
#include "model/prediction/trained_model.h"
#include "problems/findings.h"
#include "problems/maml/episodes.h"
#include "problems/maml/maml_problem.h"

namespace nestgrad {

/// The part of `maml` that differs between its two forms: tasks that share their labels, and
/// few-shot episodes.
class TaskFamily {
 public:
  /// Everything that this refers to, except `notify`, must outlive the family.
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

  /// Returns the names of the training tasks.
  virtual const std::vector<std::string>& names() const = 0;
  /// Tests whether anything can be learned on each training task. The result depends on no seed.
  virtual std::vector<LabelEvidence> label_evidence() = 0;
  virtual void choose_defaults(Settings& settings) = 0;
  virtual std::unique_ptr<CompositionalProblem<float>> problem(const MamlOptions& options) = 0;
  /// Scores `model` on each task of `Setup::scored[set]`, after adapting it to that task.
  virtual std::vector<TaskScore> scores(std::size_t set, const ConstView<float>& model) = 0;
  /// The mean loss of each training task after adapting, and that mean's standard error.
  struct Losses {
    Vector<double> means;
    Vector<double> errors;
  };
  /// The errors cover the sampling of the rows, and the solver's `draws` from each task. The result
  /// is empty for episodes, whose losses are not those of independent rows.
  virtual Losses losses(const ConstView<float>& /*model*/, double /*draws*/) { return {}; }
  /// Returns `model` in the form in which it is saved.
  virtual TrainedModel trained(const ConstView<float>& model) = 0;
  /// Adds the importance of the columns to the adapted models, if the tasks share their labels.
  virtual void add_importance(const TrainedModel& /*model*/, Findings& /*findings*/) {}
};

std::unique_ptr<TaskFamily> make_labelled_tasks(const TaskFamily::Setup& setup);
std::unique_ptr<TaskFamily> make_few_shot_tasks(const TaskFamily::Setup& setup,
                                                const EpisodeOptions& episode);

}  // namespace nestgrad
