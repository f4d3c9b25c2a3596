#include "problems/auc/ranking_metric.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/cross_fitting.h"
#include "problems/auc/sides.h"

namespace nestgrad {
namespace {

std::vector<std::string> objective_names() { return {"auc", "partial_auc", "average_precision"}; }

}  // namespace

void RankingMetric::declare(Options& option) {
  option("problem.objective", kind, objective_names(), "The measure of the ranking to maximize");
  option("problem.max_fpr", max_fpr, kWeight,
         "The false-positive rate up to which partial_auc counts, and at which recall is reported");
}

std::string RankingMetric::name() const {
  return objective_names()[static_cast<std::size_t>(kind)];
}

double RankingMetric::of(const Ranking& ranking) const {
  if (kind == Kind::kAuc) return ranking.auc;
  return kind == Kind::kPartialAuc ? ranking.partial_auc : ranking.average_precision;
}

Metrics RankingMetric::all(const std::string& set, const Ranking& ranking) const {
  Metrics metrics{{set + "_auc", ranking.auc},
                  {set + "_average_precision", ranking.average_precision},
                  {set + "_partial_auc", ranking.partial_auc},
                  {set + "_recall_at_max_fpr", ranking.recall_at_max_fpr}};
  const auto own = std::ranges::find(metrics, set + '_' + name(), &Metric::name);
  std::rotate(metrics.begin(), own, own + 1);
  return metrics;
}

HeldOutScore RankingMetric::held_out_score(Classifier& classifier, const Examples& examples,
                                           const std::vector<std::vector<Index>>& sides,
                                           double loss_weight) const {
  // The top of a ranking depends on few negatives, so the other measures need more of them.
  const Index most_negatives = kind == Kind::kAuc ? 5000 : 20000;
  constexpr Index kMostPositives = 3000;
  std::vector<Index> rows = evenly_spaced(sides[0], most_negatives);
  const double negative_weight =
      static_cast<double>(sides[0].size()) / static_cast<double>(rows.size());
  std::vector<std::int32_t> labels(rows.size());
  const std::vector<Index> positives = evenly_spaced(sides[1], kMostPositives);
  const double positive_weight =
      static_cast<double>(sides[1].size()) / static_cast<double>(positives.size());
  rows.insert(rows.end(), positives.begin(), positives.end());
  labels.resize(rows.size(), 1);

  auto measure = [&classifier, &examples, rows](Index first, const float* model,
                                                View<float> values) {
    classifier.for_each_output(*examples.data, Rows(rows).subspan(first, values.size()), model,
                               [&](Index i, ConstMatrix logit) { values[i] = logit[0][0]; });
  };
  // The loss weighs the sides as training draws them.
  const double share =
      std::max(kLeastPositiveShare, static_cast<double>(sides[1].size()) /
                                        static_cast<double>(sides[0].size() + sides[1].size()));
  const std::array weights{
      loss_weight * (1 - share) / static_cast<double>(rows.size() - positives.size()),
      loss_weight * share / static_cast<double>(positives.size())};
  auto rate = [metric = *this, labels, weights, scores = std::vector<double>(rows.size()),
               ranker = Ranker(std::ssize(rows), max_fpr, negative_weight / positive_weight)](
                  ConstView<float> values) mutable {
    std::ranges::copy(values, scores.begin());
    double score = metric.of(ranker.rate(scores, labels));
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const double wrong = labels[i] == 1 ? -scores[i] : scores[i];
      score -=
          weights.at(labels[i]) * (std::max(wrong, 0.0) + std::log1p(std::exp(-std::abs(wrong))));
    }
    return score;
  };
  return {std::ssize(rows), std::move(measure), std::move(rate)};
}

}  // namespace nestgrad
