#include "model/cross_fitting.h"

#include <algorithm>
#include <cmath>

#include "model/training.h"

namespace nestgrad {
namespace {

/// The weights of a wide linear model must be smaller, for their sum to be of the usual size.
double excess_width(const Dataset& train) {
  constexpr double kUsualWidth = 25;
  return std::max(1.0, static_cast<double>(train.width()) / kUsualWidth);
}

}  // namespace

SgdOptions cross_fitted_sgd(const ModelOptions& model, const Data& data) {
  const Dataset& train = data.train;
  if (model.is_linear() && data.schema.content.has_features()) {
    // A step updates every weight, however few rows it has, so sparse rows get large batches.
    const Index blocks = train.sparse() ? std::clamp<Index>(train.rows / 2500, 2, 8) : 1;
    return {.rate = 0.1,
            .batch = blocks * Network::kBlockRows * model.folds,
            .scaling = StepScaling::kAdam};
  }
  const double rate = model.is_linear() ? rounded(0.03 / std::sqrt(excess_width(train)))
                      : model.traits().embeds_columns ? 0.01
                                                      : 3 * kAdamRate;
  return {.rate = rate, .batch = Network::kBlockRows * model.folds, .scaling = StepScaling::kAdam};
}

/// Each copy gets 1 / folds of a minibatch's weight, so its decay is divided alike. A network is
/// restrained mostly by its early end, and a linear model by a normal prior on its weights.
double cross_fitted_decay(const ModelOptions& model, const Data& data) {
  const Dataset& train = data.train;
  const double precision = data.schema.content.has_features() ? 0.1
                           : model.is_linear()                ? excess_width(train)
                                                              : 0.2;
  return rounded(precision / static_cast<double>(train.rows * model.folds));
}

/// A step on n-grams is large and costly, and on Banking77 more steps gained nothing.
Index cross_fitted_steps(const Schema& schema, Index rows) {
  if (schema.content.method != Content::Method::kNgrams) return std::max<Index>(3000, rows / 25);
  return std::max<Index>(150, rows / 800);
}

void choose_cross_fitted_sgd(Settings& settings, const ModelOptions& model, const Data& data) {
  const SgdOptions usual = cross_fitted_sgd(model, data);
  settings.choose("sgd.batch", usual.batch);
  settings.choose("sgd.scaling", "adam");
  settings.choose("sgd.rate", usual.rate.value);
}

std::vector<Index> evenly_spaced(Rows rows, Index most) {
  const Index count = std::min(std::ssize(rows), most);
  std::vector<Index> taken(count);
  for (Index k = 0; k < count; ++k) taken[k] = rows[k * std::ssize(rows) / count];
  return taken;
}

HeldOutScore held_out_loss(Classifier& classifier, const Examples& examples, RowLoss loss) {
  constexpr Index kMostRows = 8000;
  const auto rows = std::make_shared<const std::vector<Index>>(
      evenly_spaced(row_numbers(examples.data->rows), kMostRows));
  HeldOutScore score = held_out_loss_on(*rows, classifier, examples, std::move(loss));
  // The score owns the rows through this function.
  score.rate = [rows, rate = score.rate](ConstView<float> values) { return rate(values); };
  return score;
}

HeldOutScore held_out_loss_on(Rows rows, Classifier& classifier, const Examples& examples,
                              RowLoss loss) {
  if (!loss) {
    loss = [](std::span<const double> chances, std::int32_t label) {
      return -std::log(std::max(chances[label], 1e-12));
    };
  }
  auto measure = [&classifier, &examples, loss = std::move(loss), rows,
                  chances = std::vector<double>(classifier.outputs())](
                     Index first, const float* model, View<float> values) mutable {
    const Rows own = rows.subspan(first, values.size());
    classifier.for_each_output(*examples.data, own, model, [&](Index i, ConstMatrix logits) {
      float largest = logits[0][0];
      for (Index c = 1; c < logits.rows; ++c) largest = std::max(largest, logits[c][0]);
      double total = 0;
      for (Index c = 0; c < logits.rows; ++c)
        total += chances[c] = std::exp(logits[c][0] - largest);
      for (double& chance : chances) chance /= total;
      values[i] = static_cast<float>(loss(chances, examples.labels[own[i]]));
    });
  };
  return {std::ssize(rows), std::move(measure),
          [](ConstView<float> values) { return -values.cast<double>().mean(); }};
}

Training make_training(const Model& model, Objective objective, const SgdOptions& options,
                       const std::function<HeldOutScore()>& score) {
  const std::shared_ptr<Solver<float>> sgd = make_sgd(std::move(objective), options);
  if (!model.is_cross_fitted()) return {sgd, sgd->answer().x};
  const auto stopping = std::make_shared<EarlyStopping>(sgd, sgd->answer().x, score());
  return {stopping, stopping->best()};
}

}  // namespace nestgrad
