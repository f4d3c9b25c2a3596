#pragma once

#include <string>
#include <vector>

#include "data/table/columns.h"
#include "model/classifier.h"

namespace nestgrad {

/// Returns `model` after one gradient step on the mean loss of `rows`, with batch norm statistics
/// from the same rows.
FrozenModel adapted(Classifier& classifier, const Examples& examples, std::vector<Index> rows,
                    const ConstView<float>& model, double step);

/// The accuracy of an adapted model on one task, and the number of rows on which it was measured.
struct TaskScore {
  std::string task;
  Index rows;
  double accuracy;
};

/// Scores a model on a data set task by task, after adapting the model to each task.
class ScoredTasks {
 public:
  /// For a task that occurs in `train`, the model adapts on the task's training rows. For a new
  /// task, it adapts on every second row of that task in `data`, and is scored on the others. A new
  /// task with fewer than ten rows is left out. `train` and `data` must outlive this object.
  ScoredTasks(const Examples& train, const Dataset& data, const Notify& notify);

  std::vector<TaskScore> scores(Classifier& classifier, const ConstView<float>& model,
                                double step) const;

 private:
  struct Task {
    std::string name;
    bool is_new;
    std::vector<Index> support;
    std::vector<Index> query;
  };

  const Examples& train_;
  Examples own_;
  std::vector<Task> tasks_;
};

}  // namespace nestgrad
