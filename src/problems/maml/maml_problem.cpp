#include "problems/maml/maml_problem.h"

#include "math/wide.h"
#include "model/gather.h"

namespace nestgrad {
namespace {

CompositionalLayout layout_for(const Dataset& data, const Classifier& classifier,
                               const MamlOptions& options) {
  const Index tasks = std::ssize(data.groups.names), size = classifier.parameter_count();
  const Population rows = read_ahead(data, Population::balanced(data.groups.rows_by_name()));
  return {.x_set = Set::free(size),
          .y_set = TaskWeighting(tasks, options.weighting).y_set(),
          .z_size = size,
          .inner_rows = rows,
          .outer_rows = rows,
          .pullback_rows = options.inner.pullback == Pullback::kFirstOrder ? Population() : rows,
          .chunk = GradientStep::chunk(classifier),
          .blocks = tasks,
          .jacobian_is_constant = options.inner.pullback == Pullback::kFirstOrder};
}

}  // namespace

MamlProblem::MamlProblem(Classifier& classifier, const Examples& examples,
                         const MamlOptions& options, const RandomKey& initial_key)
    : CompositionalProblem(layout_for(*examples.data, classifier, options)),
      classifier_(classifier),
      examples_(examples),
      step_(classifier, options.inner),
      weighting_(layout().blocks, options.weighting),
      weight_decay_(static_cast<float>(options.weight_decay)),
      initial_key_(initial_key) {}

void MamlProblem::initialize(View<float> x, View<float> y) {
  classifier_.initialize(x, initial_key_);
  weighting_.initialize(y);
}

void MamlProblem::outer(const Batch& batch, ConstView<float> z, const Point<float>& at,
                        View<float> sum_z, Gradient<float> sum) {
  const Index task = task_of(batch);
  const float weight = at.weight * weighting_.weight(task, at.y);
  classifier_.add_gradient(examples_, batch, std::array{z.data()},
                           weight != 0 ? sum_z : empty_view<float>(),
                           [&](Index, Index, float loss) {
                             if (sum.wants_y())
                               weighting_.add_weight_gradient(task, at.weight * loss, at.y, sum.y);
                             return weight;
                           });
}

void MamlProblem::add_h_gradient(ConstView<float> x, View<float> sum) {
  wide(sum) += weight_decay_ * x;
}

std::optional<double> MamlProblem::outer_value(const Batch& batch, ConstView<float> z,
                                               ConstView<float> /*x*/, ConstView<float> y) {
  return weighting_.weight(task_of(batch), y) * classifier_.loss(examples_, batch, z.data());
}

std::optional<double> MamlProblem::h_value(ConstView<float> x) {
  return weight_decay_ / 2 * x.cast<double>().squaredNorm();
}

}  // namespace nestgrad
