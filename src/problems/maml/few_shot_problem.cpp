#include "problems/maml/few_shot_problem.h"

#include <stdexcept>

#include "math/wide.h"
#include "model/prediction/scores.h"

namespace nestgrad {
namespace {

CompositionalLayout layout_for(Index tasks, const Classifier& classifier,
                               const MamlOptions& options) {
  const Index size = classifier.parameter_count(), head = classifier.head_size();
  std::vector<std::vector<Index>> each_task;
  for (Index task = 0; task < tasks; ++task) each_task.push_back({task});
  return {.x_set = options.zero_head && size > head ? Set::free(size - head) * Set::box(head, 0, 0)
                                                    : Set::free(size),
          .y_set = TaskWeighting(tasks, options.weighting).y_set(),
          .z_size = 1,
          .inner_rows = {},
          .outer_rows = Population::balanced(std::move(each_task)),
          .jacobian_is_constant = true};
}

}  // namespace

FewShotProblem::FewShotProblem(Classifier& classifier, Episodes& episodes,
                               const MamlOptions& options, const RandomKey& initial_key,
                               ZeroHeadLoss* closed_form)
    : CompositionalProblem(layout_for(episodes.task_count(), classifier, options)),
      classifier_(classifier),
      episodes_(episodes),
      step_(classifier, options.inner),
      closed_form_(closed_form),
      weighting_(episodes.task_count(), options.weighting),
      weight_decay_(static_cast<float>(options.weight_decay)),
      initial_key_(initial_key) {
  if (closed_form == nullptr && classifier.statistic_count() > 0 &&
      classifier.chunk() < episodes.rows_in_episode()) {
    throw std::logic_error("batch norm must take a whole episode in one block");
  }
}

void FewShotProblem::initialize(View<float> x, View<float> y) {
  classifier_.initialize(x, initial_key_);
  x.tail(classifier_.head_size()).setZero();
  weighting_.initialize(y);
}

InputBatch FewShotProblem::adapt(const Episodes::Episode& episode, const ConstView<float>& model) {
  const Point<float> at{1.0F / episode.support_rows, model, empty_view<float>()};
  wide(adapted_).set_zero();
  step_.add_values(episode.examples, episode.support(), {&at, 1}, adapted_);
  if (classifier_.statistic_count() > 0) return episode.all.with({.anchors = episode.support_rows});
  return episode.all.with_rows(episode.all.rows.subspan(episode.support_rows));
}

double FewShotProblem::query_loss(const Episodes::Episode& episode, const ConstView<float>& model,
                                  View<float> sum) {
  const InputBatch rows = adapt(episode, model);
  const Index queries = episode.all.size() - episode.support_rows;
  double mean = 0;
  classifier_.add_gradient(episode.examples, rows, std::array<const float*, 1>{adapted_.data()},
                           sum, [&](Index, Index i, float loss) {
                             if (i < rows.size() - queries) return 0.0F;
                             mean += loss / queries;
                             return 1.0F / queries;
                           });
  return mean;
}

double FewShotProblem::episode_loss(const Episodes::Episode& episode, const ConstView<float>& model,
                                    float weight, View<float> sum) {
  if (closed_form_ != nullptr) return (*closed_form_)(episode, model, weight, sum);
  if (sum.size() == 0) return query_loss(episode, model, sum);
  wide(query_gradient_).set_zero();
  const double loss = query_loss(episode, model, query_gradient_);
  step_.add_pullback(episode.examples, episode.support(),
                     {weight / episode.support_rows, model, empty_view<float>()}, query_gradient_,
                     sum);
  return loss;
}

void FewShotProblem::outer(const Batch& batch, ConstView<float> /*z*/, const Point<float>& at,
                           View<float> /*sum_z*/, Gradient<float> sum) {
  for (Index i = 0; i < batch.size(); ++i) {
    const Index task = batch.rows[i];
    const float weight = at.weight * episodes_.task_count();
    const float share = weighting_.weight(task, at.y);
    const bool moves_x = sum.wants_x() && share != 0;
    const Episodes::Episode episode = episodes_.draw(task, batch.noise(i), true);
    const double loss =
        episode_loss(episode, at.x, weight * share, moves_x ? sum.x : empty_view<float>());
    if (sum.wants_y())
      weighting_.add_weight_gradient(task, weight * static_cast<float>(loss), at.y, sum.y);
  }
}

void FewShotProblem::add_h_gradient(ConstView<float> x, View<float> sum) {
  wide(sum) += weight_decay_ * x;
}

std::optional<double> FewShotProblem::outer_value(const Batch& batch, ConstView<float> /*z*/,
                                                  ConstView<float> x, ConstView<float> y) {
  double total = 0;
  for (Index i = 0; i < batch.size(); ++i) {
    total += weighting_.weight(batch.rows[i], y) *
             episode_loss(episodes_.draw(batch.rows[i], batch.noise(i), true), x, 0,
                          empty_view<float>());
  }
  return total * episodes_.task_count();
}

std::optional<double> FewShotProblem::h_value(ConstView<float> x) {
  return weight_decay_ / 2 * x.cast<double>().squaredNorm();
}

std::vector<TaskScore> FewShotProblem::scores(Index count, const ConstView<float>& model) {
  std::vector<TaskScore> scores;
  std::vector<std::int32_t> labels;
  for (Index task = 0; task < episodes_.task_count(); ++task) {
    TaskScore& score = scores.emplace_back(TaskScore{episodes_.names()[task], 0, 0});
    for (Index i = 0; i < count; ++i) {
      const auto episode = episodes_.draw(task, Random(RandomKey().child(score.task), i), false);
      const std::vector<float> logits =
          classifier_.apply(*episode.examples.data, adapt(episode, model), adapted_.data());
      labels.clear();
      for (const Index row : episode.all.rows.subspan(episode.support_rows)) {
        labels.push_back(episode.examples.labels[row]);
      }
      score.rows += std::ssize(labels);
      score.accuracy +=
          accuracy(std::span(logits).last(labels.size() * classifier_.outputs()), labels) / count;
    }
  }
  return scores;
}

}  // namespace nestgrad
