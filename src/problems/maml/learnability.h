// Tests whether a task's labels depend on its features at all. A task of random labels has the
// highest loss, so that without such a test it would take most of the weight.
#pragma once

#include <vector>

#include "model/classifier.h"

namespace nestgrad {

/// What a test found on one task.
struct LabelEvidence {
  /// It is about standard normal if the labels are random, and large if they can be predicted.
  double z = 0;
  /// The size of the test. For labels that are equally predictable, z grows with its square root.
  /// It is 0 if there is nothing to test, as in a task of one class.
  double size = 0;
};

enum class Learnability {
  /// The labels can be predicted, or there is nothing to test.
  kShown,
  /// The evidence is weak, or the task is too small for its absence to mean much.
  kUnknown,
  /// They could not be predicted, although labels like those of the other tasks would have been.
  kNone,
};

/// Judges each task by its own evidence, and by that of the tasks that can be learned. If no task
/// can be shown to be, the test is too weak for this data, and all are kUnknown.
std::vector<Learnability> judge_tasks(const std::vector<LabelEvidence>& evidence);

/// Tests each group of the examples by how well out-of-fold probabilities rank its labels. The
/// probabilities come from a model of all tasks, which helps a small task. Where that fails, they
/// come from a model of the task alone, which may have a rule of its own. The models are trained on
/// this rank, with Adam at `rate`.
std::vector<LabelEvidence> cross_validated_evidence(Classifier& classifier,
                                                    const Examples& examples, double rate);

/// Tests whether the rows of one task have their nearest neighbour in their own class more often
/// than by chance. It needs no model, and suits the many small `classes` of few-shot data.
LabelEvidence neighbour_evidence(const Dataset& data, const Schema& schema,
                                 const std::vector<std::vector<Index>>& classes);

}  // namespace nestgrad
