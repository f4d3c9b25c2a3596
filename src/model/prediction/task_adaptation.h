#pragma once

#include <string>
#include <vector>

#include "data/table/columns.h"
#include "model/classifier.h"

namespace nestgrad {

/// `model` after one gradient step on the mean loss of some rows, with their statistics.
FrozenModel adapted(Classifier& classifier, const Examples& examples, std::vector<Index> rows,
                    const ConstView<float>& model, double step);

struct TaskScore {
  std::string task;
  Index rows;
  double accuracy;
};

/// Rows that are scored task by task, each after adapting to it.
class ScoredTasks {
 public:
  /// A task of `train` adapts on its training rows. A new one adapts on every second row of its
  /// own, and is scored on the others, if it has ten or more. `train` and `data` must outlive it.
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
