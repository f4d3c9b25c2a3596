// SOX (Wang and Yang, 2022), which generalizes SOAP (Qi, Luo, Xu, Ji and Yang, 2021) and SOPA (Zhu,
// Li, Wang, Wu and Yang, 2022), for the objectives that have an inner mean for each positive row.
#pragma once

#include <memory>

#include "problems/auc/ranking_metric.h"
#include "solvers/output.h"
#include "solvers/step/descent.h"

namespace nestgrad {

/// minimize over w  the mean over the positive rows i of f(g_i(w)) + weight_decay / 2 |w|^2.
///
/// g_i = (TPR, FPR) holds the smoothed shares of the positives and of the negatives that score
/// above row i: the means of sigmoid(s_j - s_i) over each side. With p for the share of positives,
///
///   partial_auc         f = tanh(FPR / max_fpr), which is a smooth min(FPR / max_fpr, 1)
///   average_precision   f = -p TPR / (p TPR + (1 - p) FPR), which is minus the precision at row i
struct RateObjective {
  struct Rates {
    float positive;
    float negative;
  };

  /// Returns the gradient of f.
  Rates slopes(Rates rates) const;

  RankingMetric metric;
  double positives = 0;
  double negatives = 0;
  double weight_decay = 0;
};

struct SoxOptions {
  Schedule eta_x = 0.01;
  StepScaling scaling = StepScaling::kNone;
  Schedule beta = 0.7;
  Index batch = 128;

  /// Declares these keys, with solver.kind and solver.output.
  void declare(Options& option);

  Output output = Output::kLast;
};

/// Makes the solver. `sides` lists the negative rows and the positive rows, and `start` writes the
/// initial w. The classifier and the examples must outlive the solver.
std::unique_ptr<Solver<float>> make_sox(Classifier& classifier, const Examples& examples,
                                        const std::vector<std::vector<Index>>& sides,
                                        const RateObjective& objective, const SoxOptions& options,
                                        std::function<void(View<float>)> start);

}  // namespace nestgrad
