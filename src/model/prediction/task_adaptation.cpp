#include "model/prediction/task_adaptation.h"

#include <fmt/core.h>

#include "base/text.h"
#include "data/table/categories.h"
#include "model/prediction/scores.h"
#include "model/training.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

FrozenModel adapted(Classifier& classifier, const Examples& examples, std::vector<Index> rows,
                    const ConstView<float>& model, double step) {
  // Files are often sorted by class, which would bias batch norm, so the rows are shuffled.
  if (classifier.chunk() > 1) {
    Random random({});
    draw_to_front(rows, std::ssize(rows), random);
  }
  Vector<float> change = Vector<float>::Zero(model.size());
  // The blocks are of about equal size, because batch norm on a last block of one or two rows would
  // be meaningless.
  const Index count = std::ssize(rows);
  const Index blocks = classifier.chunk() > 1 ? (count - 1) / classifier.chunk() + 1 : 1;
  for (Index k = 0; k < blocks; ++k) {
    const Index first = count * k / blocks, end = count * (k + 1) / blocks;
    classifier.add_gradient(examples, Rows(rows).subspan(first, end - first),
                            static_cast<float>(-step / count), model.data(), change);
  }
  rows.resize(std::min(std::ssize(rows), classifier.calibration_rows()));
  return classifier.freeze(model + change, *examples.data, rows);
}

ScoredTasks::ScoredTasks(const Examples& train, const Dataset& data, const Notify& notify)
    : train_(train), own_{&data, data.labels.codes} {
  if (data.groups.empty()) {
    throw InputError(data.source + " has no groups, so its rows' tasks are unknown");
  }
  Categories known = data.groups;
  recode(known, train.data->groups.names);
  const auto training_rows = train.data->groups.rows_by_name(),
             own_rows = data.groups.rows_by_name();
  constexpr std::size_t kFewestNewRows = 10;
  std::vector<std::string> new_names, too_small;
  for (std::size_t t = 0; t < own_rows.size(); ++t) {
    const std::vector<Index>& rows = own_rows[t];
    if (rows.empty()) continue;
    const std::int32_t code = known.codes[rows[0]];
    if (code != Categories::kUnknown) {
      tasks_.push_back({data.groups.names[t], false, training_rows[code], rows});
      continue;
    }
    if (rows.size() < kFewestNewRows) {
      too_small.push_back(data.groups.names[t]);
      continue;
    }
    Task& task = tasks_.emplace_back(Task{data.groups.names[t], true, {}, {}});
    new_names.push_back(task.name);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const bool learnable = own_.labels[rows[i]] != Categories::kUnknown;
      (i % 2 == 1 && learnable ? task.support : task.query).push_back(rows[i]);
    }
  }
  if (!too_small.empty()) {
    const std::string notice =
        fmt::format("{}: new tasks of fewer than {} rows cannot be scored ({})", data.source,
                    kFewestNewRows, quote_some(too_small));
    if (tasks_.empty()) throw InputError(notice);
    notify(notice);
  }
  if (new_names.empty()) return;
  notify(fmt::format(
      "{} has new tasks ({}); each adapts on every second row, and is scored on the rest",
      data.source, quote_some(new_names)));
}

std::vector<TaskScore> ScoredTasks::scores(Classifier& classifier, const ConstView<float>& model,
                                           double step) const {
  std::vector<TaskScore> scores;
  for (const Task& task : tasks_) {
    const FrozenModel own =
        adapted(classifier, task.is_new ? own_ : train_, task.support, model, step);
    std::vector<std::int32_t> labels(task.query.size());
    std::ranges::transform(task.query, labels.begin(), [&](Index row) { return own_.labels[row]; });
    scores.push_back({task.name, std::ssize(labels),
                      accuracy(classifier.apply(*own_.data, task.query, own), labels)});
  }
  return scores;
}

}  // namespace nestgrad
