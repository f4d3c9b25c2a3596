#include "problems/auc/ranking_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/prediction/scores.h"
#include "problems/auc/ranking_curves.h"

namespace nestgrad {

void show_ranking(const Scored& own, std::span<const double> baseline, Findings& findings) {
  RankingCurves curves(own.rows);
  curves.add("auc", own.scores, own.labels);
  if (!baseline.empty()) curves.add("cross_entropy", baseline, own.labels);
  findings.figures = curves.figures();
  if (own.name != "test") return;
  const auto [low, high] = auc_interval(own.scores, own.labels);
  if (!(low <= high)) {
    findings.notes.emplace_back(
        "The AUC has no confidence interval, which needs two rows of each side, and some "
        "overlap.");
    return;
  }
  findings.metrics = {{"test_auc_low", low}, {"test_auc_high", high}};
  findings.notes.push_back(
      fmt::format("The test AUC has a 95% confidence interval of {:.4f} to {:.4f}.", low, high));
}

Calibration calibrate(const Scored& fitted, const Scored& shown, Findings& findings) {
  const Calibration calibration = Calibration::fit(fitted.scores, fitted.labels);
  findings.details = calibration.metrics(shown.name, shown.scores, shown.labels);
  findings.details.push_back({"threshold", calibration.threshold});
  findings.figures.push_back(calibration.reliability(shown.rows, shown.scores, shown.labels));
  findings.notes.push_back(fmt::format(
      "The probabilities, and the threshold with the best F1, are fitted on the {} rows{}.",
      fitted.rows, fitted.rows == shown.rows ? ", which flatters their figures a little" : ""));
  constexpr Index kFewOnASide = 20;
  for (const Scored* set : {&shown, &fitted}) {
    const Index positives = std::ranges::count(set->labels, 1),
                negatives = std::ssize(set->labels) - positives;
    if (std::min(positives, negatives) >= kFewOnASide) continue;
    findings.notes.push_back(
        fmt::format("The {} rows have only {}, so all that rests on them is rough.", set->rows,
                    positives <= negatives ? count_of(positives, "positive")
                                           : count_of(negatives, "negative")));
    if (fitted.rows == shown.rows) break;
  }
  return calibration;
}

}  // namespace nestgrad
