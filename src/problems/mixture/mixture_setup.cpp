#include "problems/mixture/mixture_setup.h"

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

Examples target_examples(const Data& data) {
  if (data.validation.empty()) {
    throw InputError(
        "mixture needs some labelled rows of the target, or some of its text; give --validation "
        "FILE");
  }
  return {&data.validation, data.validation.labels.codes};
}

}  // namespace

MixtureSetup::MixtureSetup(const MixtureConfig& config, const Data& data, const RunOptions& run,
                           const Notify& notify)
    : config(config),
      data(data),
      run(run),
      sources{&data.train, data.train.labels.codes},
      target(target_examples(data)),
      strata(data.train.groups.rows_by_name()),
      model(config.model.resolved(data.schema, run.threads)),
      classifier(
          model.classifier(data.schema, is_text() ? 1 : std::ssize(data.schema.classes), notify)) {
  classifier.assign_folds(data.train, sources.labels, run.key("folds"));
  classifier.assign_folds(data.validation, target.labels, run.key("target folds"));
}

std::string MixtureSetup::quoted(const std::vector<Index>& chosen) const {
  std::vector<std::string> own(chosen.size());
  std::ranges::transform(chosen, own.begin(), [&](Index j) { return names()[j]; });
  return quote_some(own);
}

Vector<double> MixtureSetup::sizes() const {
  Vector<double> sizes(source_count());
  for (Index j = 0; j < sizes.size(); ++j) sizes[j] = static_cast<double>(strata[j].size());
  return sizes;
}

std::vector<float> MixtureSetup::start_model(View<float> x) {
  classifier.initialize(x, run.key("model"));
  if (classifier.statistic_count() == 0) return {};
  return classifier.freeze(x, data.train, Population::balanced(strata)).statistics;
}

void MixtureSetup::add_gradient(const Examples& examples, const InputBatch& rows, float weight,
                                const float* x, View<float> sum) {
  if (!is_text()) return classifier.add_gradient(examples, rows, weight, x, sum);
  classifier.add_custom_gradient(*examples.data, rows, x, sum,
                                 [=](Index, float) { return weight; });
}

}  // namespace nestgrad
