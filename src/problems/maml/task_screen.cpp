#include "problems/maml/task_screen.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/stage.h"
#include "base/text.h"

namespace nestgrad {

TaskScreen::TaskScreen(TaskFamily& tasks, const StatisticsCache& statistics) {
  // The key has the names, because a hold-out run of episodes has fewer tasks.
  const std::vector<std::string>& names = tasks.names();
  const std::string key = "learnability of " + join(names);
  for (const double code : statistics.once(key, [&] {
         const Stage stage("testing the tasks' labels");
         Pages<double> codes;
         for (const Learnability verdict : judge_tasks(tasks.label_evidence()))
           codes.push_back(static_cast<double>(verdict));
         return codes;
       })) {
    const auto verdict = static_cast<Learnability>(static_cast<int>(code));
    if (verdict == Learnability::kNone) dropped_.push_back(names[learnability_.size()]);
    if (verdict == Learnability::kUnknown) undecided_.push_back(names[learnability_.size()]);
    learnability_.push_back(verdict);
  }
  if (undecided_.size() == names.size()) learnability_.clear();
}

std::vector<TaskScore> TaskScreen::without_dropped(const std::vector<TaskScore>& scores) const {
  std::vector<TaskScore> kept = scores;
  std::erase_if(
      kept, [&](const TaskScore& score) { return std::ranges::count(dropped_, score.task) > 0; });
  return kept.empty() ? scores : kept;
}

std::string TaskScreen::dropped_sentence() const {
  if (dropped_.empty()) return {};
  return fmt::format(
      "The labels of {} {} could be predicted no better than by chance, so check them. {} no "
      "weight, and no part in the worst and the mean accuracy. ",
      dropped_.size() == 1 ? "task" : "tasks", quote_some(dropped_),
      dropped_.size() == 1 ? "That task has" : "Those tasks have");
}

std::vector<std::string> TaskScreen::notes() const {
  if (undecided_.empty()) return {};
  if (learnability_.empty()) {
    return {
        "A short test could predict the labels of no task, so it would not have found a task "
        "whose labels are random. Such a task attracts weight."};
  }
  return {fmt::format(
      "The rows of {} do not show clearly whether anything can be learned there. Such a task "
      "gets at most an equal share of the weight, however high its loss.",
      quote_some(undecided_))};
}

}  // namespace nestgrad
