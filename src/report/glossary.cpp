#include "report/glossary.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"

namespace nestgrad {
namespace {

using Glossary = std::map<std::string_view, std::string_view>;

const Glossary& diagnostic_meanings() {
  static const Glossary meanings{
      {"v_norm", "The length of v, which carries the upper gradient through the lower problem"},
      {"v_residual", "How far v is from solving its linear system; it should fall, or level off"},
      {"v_projected_share", "The share of steps that cut v back; near 1, solver.radius is small"},
      {"hypergradient_norm", "The length of the estimated gradient in x; 0 at a solution"},
      {"lower_gradient_norm", "The length of the lower problem's gradient; 0 once y solves it"},
      {"stationarity", "The length of a projected gradient step over its size; 0 at a solution"},
      {"loss_gap", "How far the loss on the mixture is from that on the target"}};
  return meanings;
}

/// The names of these may also follow the name of a set of rows, as in test_auc.
const Glossary& metric_meanings() {
  static const Glossary meanings{
      {"accuracy", "The share of labels that the model gets right"},
      {"loss", "The cross-entropy of the model's probabilities (lower is better)"},
      {"lower_objective", "The training objective g, which the lower level minimizes"},
      {"upper_objective", "The objective f, which the upper level minimizes"},
      {"objective", "The training objective, which x minimizes and y maximizes"},
      {"perplexity", "How many tokens the model hesitates between (lower is better)"},
      {"rows", "The number of rows that were scored"},
      {"auc", "The chance that a positive ranks above a negative (guessing gives 0.5)"},
      {"auc_low", "The lower end of the AUC's 95% confidence interval"},
      {"auc_high", "The upper end of the AUC's 95% confidence interval"},
      {"average_precision", "The precision down the ranking, averaged over the positives"},
      {"partial_auc", "The AUC up to the false-positive rate problem.max_fpr"},
      {"recall_at_max_fpr", "The share of positives found at that false-positive rate"},
      {"precision", "The share of positives among the rows above the threshold"},
      {"recall", "The share of the positives that lie above the threshold"},
      {"f1", "The harmonic mean of that precision and recall"},
      {"brier_score", "The mean squared error of the probabilities (lower is better)"},
      {"threshold", "The score above which predict calls a row positive"},
      {"lead_standard_error", "The noise in the difference from the baseline"},
      {"worst_task_accuracy", "The accuracy on the worst task, after adapting to it"},
      {"mean_task_accuracy", "The mean of the tasks' accuracies, after adapting to each"},
      {"effective_sources", "How many equally weighted sources the weights amount to"},
      {"effective_rows", "How many equally weighted rows the weights amount to"},
      {"discrepancy", "How far the weighted source is from the target (lower is better)"},
      {"initial_discrepancy", "That distance with equal weights"},
      {"standardized_discrepancy", "That distance for standardized features"},
      {"held_out_discrepancy",
       "That distance from target rows that the weights were not fitted to"},
      {"weight_moved", "The share of the weight that another sample of the target would move"},
      {"mean_return", "The portfolio's mean return in a period"},
      {"risk", "The portfolio's risk, as problem.risk measures it"},
      {"expected_return", "What the run maximizes: the mean return after shrinkage and costs"},
      {"turnover", "The weight that is bought plus the weight that is sold, from the holdings"},
      {"optimality_gap",
       "The most by which any portfolio within the limit could do better in training"},
      {"drawdown", "The largest share of its peak that the wealth lost"},
      {"limit", "The limit on risk"},
      {"estimated_wrong_labels", "How many training labels are likely to be wrong"},
      {"estimated_wrong_share", "The share of training labels that are likely to be wrong"},
      {"estimated_wrong_share_low", "The lower end of the likely range of that share"},
      {"estimated_wrong_share_high", "The upper end of the likely range of that share"},
      {"reviewed_labels", "How many training labels have a verdict"},
      {"corrected_labels", "How many labels of the training file those verdicts change"},
      {"remaining_wrong_labels", "How many labels without a verdict are likely to be wrong"},
      {"suspects_auc", "The chance that a label corrupted on purpose ranks above another"},
      {"suspects_average_precision", "The precision of the suspects, for those corrupted labels"}};
  return meanings;
}

std::string built_in_meaning(std::string_view metric) {
  static const Glossary prefixes{{"test_", "on the test rows"},
                                 {"validation_", "on the validation rows"},
                                 {"walk_forward_", "in the walk forward"},
                                 {"held_out_", "on held-out training rows"},
                                 {"train_", "on the training rows, which flatter it"},
                                 {"solver_", "for the solver's own last answer"}};
  if (const auto found = metric_meanings().find(metric); found != metric_meanings().end()) {
    return std::string(found->second);
  }
  for (const auto& [prefix, place] : prefixes) {
    if (!metric.starts_with(prefix)) continue;
    std::string rest = built_in_meaning(metric.substr(prefix.size()));
    return rest.empty() || metric == "test_rows" ? rest : fmt::format("{}, {}", rest, place);
  }
  return {};
}

}  // namespace

bool is_diagnostic(std::string_view metric) { return diagnostic_meanings().contains(metric); }

std::string meaning_of(std::string_view metric, std::string_view problem) {
  if (is_diagnostic(metric)) return std::string(diagnostic_meanings().at(metric));
  const bool is_built_in = is_one_of(
      problem, {"hyperclean", "hyperrep", "auc", "maml", "mixture", "portfolio", "discrepancy"});
  return is_built_in ? built_in_meaning(metric) : "";
}

}  // namespace nestgrad
