#include "problems/auc/sox.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/blobs.h"

namespace nestgrad::testing {
namespace {

/// The objective as sox.h defines it, on all rows. Odd rows are positive.
double rate_objective(const std::vector<float>& scores, const RateObjective& objective) {
  const double half = static_cast<double>(scores.size()) / 2;
  double total = 0;
  for (std::size_t i = 1; i < scores.size(); i += 2) {
    std::array<double, 2> rates{};
    for (std::size_t j = 0; j < scores.size(); ++j) {
      rates.at(j % 2) += sigmoid<double>(scores[j] - scores[i]) / half;
    }
    const double found = objective.positives * rates[1], mistaken = objective.negatives * rates[0];
    total += objective.metric.kind == RankingMetric::Kind::kPartialAuc
                 ? std::tanh(rates[0] / objective.metric.max_fpr)
                 : -found / (found + mistaken);
  }
  return total / half;
}

TEST(Sox, StepsAlongTheGradientWhenItsMinibatchHasEveryRow) {
  constexpr Index kRows = 12;
  const Data data = make_blobs(kRows, 4, 2);
  const Examples examples{&data.train, data.train.labels.codes};
  Classifier classifier({"linear"}, data.schema, 1);
  const std::vector<float> start = random_floats(classifier.parameter_count(), 1);
  for (const auto kind :
       {RankingMetric::Kind::kPartialAuc, RankingMetric::Kind::kAveragePrecision}) {
    const RateObjective objective{{kind, 0.4}, 6, 40};
    const auto solver = make_sox(classifier, examples, data.train.labels.rows_by_name(), objective,
                                 {.eta_x = 1, .batch = kRows},
                                 [&](View<float> w) { std::ranges::copy(start, w.begin()); });
    SingleRank alone;
    StepContext s(alone, {}, {});
    s.script = [](Index /*t*/, Sampler& sampler) {
      std::ranges::copy(row_numbers(kRows), sampler.rows.begin());
    };
    solver->start(s);
    solver->step(s);
    s.raise_failures();

    for (std::size_t k = 0; k < start.size(); ++k) {
      const auto value_at = [&](float step) {
        std::vector<float> point = start;
        point[k] += step;
        return rate_objective(classifier.apply(data.train, {point}), objective);
      };
      EXPECT_NEAR(start[k] - solver->answer().x[k], (value_at(0.01F) - value_at(-0.01F)) / 0.02,
                  2e-4);
    }
  }
}

}  // namespace
}  // namespace nestgrad::testing
