#include "problems/auc/ranking_curves.h"

#include <algorithm>
#include <cmath>

#include "model/prediction/scores.h"

namespace nestgrad {

RankingCurves::RankingCurves(const std::string& rows)
    : roc_{.kind = ReportFigure::Kind::kCurves,
           .title = "ROC curve, on the " + rows + " rows",
           .headings = {"share of the negatives flagged", "share of the positives found"}},
      precision_{.kind = ReportFigure::Kind::kCurves,
                 .title = "Precision and recall, on the " + rows + " rows",
                 .headings = {"share of the positives found", "precision"}} {}

void RankingCurves::add(const std::string& name, std::span<const double> scores,
                        std::span<const std::int32_t> positive) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return;
  constexpr double kFinestMove = 0.004;
  const auto curve = static_cast<double>(roc_.texts.size());
  const auto positives = static_cast<double>(std::ranges::count(positive, 1));
  const double negatives = static_cast<double>(positive.size()) - positives;
  roc_.texts.push_back(name);
  precision_.texts.push_back(name);
  roc_.values.insert(roc_.values.end(), {curve, 0, 0});

  const std::vector<Index> order = highest_first(scores);
  // Points that are closer than kFinestMove along the ROC curve are skipped, to keep figures small.
  double found = 0, flagged = 0, last_drawn = -1;
  for (std::size_t k = 0; k < order.size(); ++k) {
    ++(positive[order[k]] == 1 ? found : flagged);
    const double distance = found / positives + flagged / negatives;
    const bool last = k + 1 == order.size();
    if (!last && (scores[order[k + 1]] == scores[order[k]] || distance < last_drawn + kFinestMove))
      continue;
    last_drawn = distance;
    roc_.values.insert(roc_.values.end(), {curve, flagged / negatives, found / positives});
    precision_.values.insert(precision_.values.end(),
                             {curve, found / positives, found / (found + flagged)});
  }
}

}  // namespace nestgrad
