#include "problems/mixture/mixture_training.h"

#include <algorithm>

#include "model/gather.h"
#include "model/prediction/scores.h"
#include "model/training.h"

namespace nestgrad {
namespace {

std::vector<float> as_floats(const MixtureTraining::Blend& blend) {
  std::vector<float> floats(blend.shares.begin(), blend.shares.end());
  floats.insert(floats.end(), blend.class_factors.begin(), blend.class_factors.end());
  return floats;
}

}  // namespace

MixtureTraining::MixtureTraining(MixtureSetup& setup) : setup_(setup) {
  // The decay of a cross-fitted model stands for a prior, which weighs more beside fewer rows.
  const double times = setup.model.is_cross_fitted()
                           ? setup.sizes().sum() / static_cast<double>(setup.data.validation.rows)
                           : 1;
  training_.emplace(make_training(
      setup.classifier, objective(setup.target, times * setup.config.weight_decay),
      setup.config.sgd, [&] { return held_out_loss(setup.classifier, setup.target); }));
}

MixtureTraining::MixtureTraining(MixtureSetup& setup, Shares shares)
    : setup_(setup), shares_(std::move(shares)) {
  constexpr Index kWatchedRows = 6000;
  Objective weighted = objective(setup.sources, setup.config.weight_decay);
  weighted.pick = [this](Random random) { return pick(random); };
  training_.emplace(make_training(setup.classifier, std::move(weighted), setup.config.sgd, [&] {
    watched_rows_.resize(std::min(kWatchedRows, 3 * setup.data.train.rows));
    return held_out_loss_on(watched_rows_, setup.classifier, setup.sources);
  }));
}

Objective MixtureTraining::objective(const Examples& examples, double weight_decay) {
  Objective plain = cross_entropy_objective(setup_.classifier, examples, examples.data->rows,
                                            weight_decay, setup_.run.key("model"));
  plain.gradient = [this, &examples](const Batch& batch, float weight, ConstView<float> x,
                                     View<float> sum) {
    setup_.add_gradient(examples, batch, weight, x.data(), sum);
  };
  return plain;
}

Phase MixtureTraining::phase(Phase::Role role, std::string name) {
  Phase phase{.role = role,
              .name = std::move(name),
              .steps = setup_.config.final_steps,
              .method = training_->method,
              .streams = kFinalPhase};
  if (!shares_) return phase;
  phase.compute_input = [this] { return as_floats(shares_()); };
  phase.receive_input = [this](const std::vector<float>& shares) { use_shares(shares); };
  return phase;
}

Index MixtureTraining::pick(Random random) const {
  while (true) {
    const Index row = rows_.pick(random);
    if (class_factors_.empty() || random.uniform() < class_factors_[setup_.sources.labels[row]])
      return row;
  }
}

void MixtureTraining::use_shares(const std::vector<float>& blend) {
  const Index count = setup_.source_count();
  rows_ = {setup_.strata, Vector<float>::Map(blend.data(), count).cast<double>()};
  class_factors_.assign(blend.begin() + count, blend.end());
  std::ranges::copy(sample(std::ssize(watched_rows_)), watched_rows_.begin());
}

std::vector<Index> MixtureTraining::sample(Index count) const {
  std::vector<Index> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = pick(Batch().noise(i));
  return rows;
}

FrozenModel MixtureTraining::model() {
  Classifier& classifier = setup_.classifier;
  const Data& data = setup_.data;
  if (!shares_)
    return classifier.freeze(training_->model, data.validation, Population(data.validation.rows));
  // A run that is resumed after this phase has not received the shares.
  use_shares(as_floats(shares_()));
  return classifier.freeze(training_->model, data.train, sample(classifier.calibration_rows()));
}

const Eigen::ArrayXd& MixtureTraining::row_scores(const Dataset& set) {
  constexpr Index kMostRowsOfText = 512;
  if (const auto known = row_scores_.find(&set); known != row_scores_.end()) return known->second;
  const std::vector<Index> rows =
      evenly_spaced(row_numbers(set.rows), setup_.is_text() ? kMostRowsOfText : set.rows);
  const std::vector<float> outputs = setup_.classifier.apply(set, rows, model());
  const Index width = setup_.classifier.outputs();
  Eigen::ArrayXd& scores = row_scores_[&set] = Eigen::ArrayXd(std::ssize(rows));
  for (Index i = 0; i < scores.size(); ++i) {
    scores[i] = setup_.is_text() ? outputs[i]
                                 : accuracy(std::span(outputs).subspan(i * width, width),
                                            {&set.labels.codes[i], 1});
  }
  return scores;
}

Metrics MixtureTraining::metrics() {
  Metrics metrics;
  const auto add = [&](const std::string& prefix, const Dataset& set) {
    if (set.empty()) return;
    const double mean = row_scores(set).mean();
    metrics.push_back(setup_.is_text() ? Metric{prefix + "perplexity", std::exp(mean)}
                                       : Metric{prefix + "accuracy", mean});
  };
  const Data& data = setup_.data;
  add("test_", data.test.empty() && setup_.model.is_cross_fitted() ? data.validation : data.test);
  add("validation_", data.validation);
  return metrics;
}

}  // namespace nestgrad
