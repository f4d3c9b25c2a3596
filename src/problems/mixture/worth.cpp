#include "problems/mixture/worth.h"

#include <fmt/core.h>

#include "base/text.h"
#include "math/standard_error.h"
#include "model/prediction/scores.h"

namespace nestgrad {
namespace {

/// The scores with and without one source, and the gain from it.
struct SourceWorth {
  /// A perplexity gains by falling, and the gain is given as a share of it.
  SourceWorth(const Eigen::ArrayXd& rows_with, const Eigen::ArrayXd& rows_without, bool is_text)
      : with(is_text ? std::exp(rows_with.mean()) : rows_with.mean()),
        without(is_text ? std::exp(rows_without.mean()) : rows_without.mean()) {
    const Eigen::ArrayXd gains = (is_text ? -1 : 1) * (rows_with - rows_without);
    gain = gains.mean();
    // Two models that agree on all these rows may still differ on the next.
    error = std::max(standard_error(gains), 1 / static_cast<double>(gains.size()));
  }

  const char* verdict() const {
    // Two standard errors would often be reached by chance, since many sources are compared.
    const double clear = 3 * error;
    return gain > clear ? "helps" : gain < -clear ? "harms" : "within the noise";
  }

  double with;
  double without;
  double gain = 0;
  double error = 0;
};

}  // namespace

bool Worth::is_affordable(const MixtureSetup& setup) {
  // The work is counted in updates of a parameter. At the limit it takes a core a few minutes.
  constexpr double kMostSources = 50, kMostWork = 2e10;
  const auto count = static_cast<double>(setup.source_count());
  const auto work =
      static_cast<double>(setup.classifier.parameter_count() *
                          cross_fitted_steps(setup.data.schema, setup.data.train.rows));
  return !setup.model.is_module() && !setup.model.traits().needs_images && count <= kMostSources &&
         count * work <= kMostWork;
}

Worth::Worth(MixtureSetup& setup, std::function<const SourceWeights&()> found)
    : setup_(setup), found_(std::move(found)) {
  for (Index j = 0; j < setup.source_count(); ++j)
    trainings_.emplace_back(setup, [this, j] {
      return MixtureTraining::Blend{altered_shares(j), found_().class_factors};
    });
}

void Worth::add_phases(std::vector<Phase>& phases) {
  for (Index j = 0; j < setup_.source_count(); ++j) {
    phases.push_back(trainings_[j].phase(Phase::Role::kFollowUp, fmt::format("worth_{}", j + 1)));
  }
}

bool Worth::is_used(Index source) const {
  constexpr double kLeastShareOfEqual = 0.1;
  return found_().weights.values[source] * static_cast<double>(setup_.source_count()) >
         kLeastShareOfEqual;
}

Vector<double> Worth::altered_shares(Index source) const {
  // This decides only where the source has nearly all weight, and then the others share it.
  constexpr double kLeastShare = 1e-4;
  Vector<double> shares = found_().weights.values.cwiseMax(kLeastShare);
  for (const Index useless : found_().uninformative) shares[useless] = kLeastShare * kLeastShare;
  shares[source] = 0;
  if (!is_used(source)) shares[source] = shares.sum() / static_cast<double>(shares.size() - 1);
  return shares;
}

void Worth::report(MixtureTraining& final_model, Findings& findings) {
  constexpr Index kMostShown = 10;
  const Data& data = setup_.data;
  const Dataset& set = data.test.empty() ? data.validation : data.test;
  const bool is_text = setup_.is_text();
  const std::string score = is_text ? "perplexity" : "accuracy";
  const std::string rows =
      count_of(final_model.row_scores(set).size(), data.test.empty() ? "target row" : "test row");
  const Vector<double>& weights = found_().weights.values;

  std::vector<SourceWorth> worths;
  std::string csv =
      fmt::format("name,rows,weight,{0}_with,{0}_without,gain,standard_error,verdict\n", score);
  for (Index j = 0; j < weights.size(); ++j) {
    const Eigen::ArrayXd& chosen = final_model.row_scores(set);
    const Eigen::ArrayXd& altered = trainings_[j].row_scores(set);
    const SourceWorth& own =
        worths.emplace_back(is_used(j) ? chosen : altered, is_used(j) ? altered : chosen, is_text);
    csv += fmt::format("{},{},{:.6g},{:.6g},{:.6g},{:.6g},{:.6g},{}\n", csv_cell(setup_.names()[j]),
                       setup_.strata[j].size(), weights[j], own.with, own.without, own.gain,
                       own.error, own.verdict());
  }
  findings.files.push_back({"worth.csv", csv});

  ReportFigure table{
      ReportFigure::Kind::kTable,
      "What each source is worth",
      fmt::format("The {} on the {}, of a model that is trained with the source and of one that is "
                  "trained without it. A source that the mixture does not use is tried at an equal "
                  "share. Sources that can stand in for each other are each worth little.",
                  score, rows),
      {"source", "rows", "weight", "with", "without", "gain", "standard error", "verdict"}};
  findings.remarks +=
      fmt::format("\nThe {} on the {}, with and without each source:\n", score, rows) +
      fmt::format("  {:>7} {:>8} {:>8} {:>7}\n", "with", "without", "gain", "error");
  Index shown = 0;
  for (const Index j : highest_first({weights.data(), worths.size()})) {
    const SourceWorth& own = worths[j];
    const std::string with = fmt::format("{:.4f}", own.with);
    const std::string without = fmt::format("{:.4f}", own.without);
    const std::string gain = fmt::format("{:+.4f}", own.gain);
    const std::string error = fmt::format("{:.4f}", own.error);
    table.texts.insert(
        table.texts.end(),
        {setup_.names()[j], with_commas(std::ssize(setup_.strata[j])),
         fmt::format("{:.1f}%", 100 * weights[j]), with, without, gain, error, own.verdict()});
    if (++shown > kMostShown) continue;
    findings.remarks += fmt::format("  {:>7} {:>8} {:>8} {:>7}  {:16}  {}\n", with, without, gain,
                                    error, own.verdict(), quote(setup_.names()[j]));
  }
  if (shown > kMostShown) findings.remarks += "  worth.csv has the others.\n";
  findings.remarks += '\n';
  findings.figures.push_back(table);
}

}  // namespace nestgrad
