#pragma once

#include <string>
#include <vector>

#include "problems/maml/task_family.h"

namespace nestgrad {

/// Says which tasks of a run can be learned, to the objective, to the metrics and to the user.
class TaskScreen {
 public:
  /// Keeps every task, without a test.
  TaskScreen() = default;
  /// The test runs once, on rank 0. The other ranks and the hold-out run find it in `statistics`.
  TaskScreen(TaskFamily& tasks, const StatisticsCache& statistics);

  /// It is empty if all tasks are treated alike.
  const std::vector<Learnability>& learnability() const { return learnability_; }
  /// Returns the scores of the tasks that were not dropped, or all scores if none would be left.
  std::vector<TaskScore> without_dropped(const std::vector<TaskScore>& scores) const;
  /// Names the dropped tasks in a sentence that ends with a space. It is empty if there are none.
  std::string dropped_sentence() const;
  /// Says where the test could not decide.
  std::vector<std::string> notes() const;

 private:
  std::vector<Learnability> learnability_;
  std::vector<std::string> dropped_;
  std::vector<std::string> undecided_;
};

}  // namespace nestgrad
