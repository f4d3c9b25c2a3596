#include "problems/discrepancy/screen_report.h"

#include <fmt/core.h>

#include <cmath>

#include "base/metrics.h"
#include "base/text.h"

namespace nestgrad {
namespace {

std::string range_in_words(const EmptyRange& range) {
  if (std::isinf(range.high)) return fmt::format("above {:g}", range.low);
  if (std::isinf(range.low)) return fmt::format("below {:g}", range.high);
  return fmt::format("between {:g} and {:g}", range.low, range.high);
}

std::string list_of_ranges(const SourceScreen& screen, const std::vector<std::string>& names) {
  if (screen.empty.ranges.empty()) return {};
  std::string text = "No weight goes to these source rows, since the target has almost none:\n";
  for (std::size_t k = 0; k < screen.empty.ranges.size(); ++k) {
    const EmptyRange& range = screen.empty.ranges[k];
    text += fmt::format("  {:>9} with {} {}\n", with_commas(screen.rows_in_range[k]),
                        quote(names[range.feature]), range_in_words(range));
  }
  return text;
}

}  // namespace

void report_screened(const Data& data, const SourceScreen& screen, bool matches_moments,
                     const Vector<double>& weights, const CrossCheck& check, Findings& findings) {
  findings.metrics.insert(findings.metrics.begin(), {"held_out_discrepancy", check.discrepancy});
  findings.baselines[0].metrics.push_back({"held_out_discrepancy", check.of_equal_weights});
  findings.details = {{"weight_moved", check.weight_moved}, {kLeadError, check.error}};
  const std::vector<std::string> names = data.schema.feature_names();
  findings.remarks = list_of_ranges(screen, names);

  const std::string targets = count_of(data.validation.rows, "target row");
  const bool finds_unlike_rows = screen.uses_likeness || !screen.empty.ranges.empty();
  const double lead = check.of_equal_weights - check.discrepancy;
  if (!finds_unlike_rows && !matches_moments) {
    findings.answer = fmt::format(
        "The {} show no difference from the source beyond what chance gives, so the weights are "
        "left equal. More target rows might show one.",
        targets);
    findings.advice = "Use the source as it is.";
  } else {
    const Index unused = (weights.array() == 0).count();
    findings.answer = fmt::format(
        "The {} differ from the source. The weights are worth {} of the {}{}. Fitted to one half "
        "of the target, they take the discrepancy on the other half from {:.4g} to {:.4g}. Another "
        "sample of the target would move about {:.0f}% of the weight.",
        targets, with_commas(std::llround(1 / weights.squaredNorm())),
        count_of(data.train.rows, "source row"),
        unused > 0 ? ", and leave out " + with_commas(unused) : "", check.of_equal_weights,
        check.discrepancy, std::ceil(100 * check.weight_moved));
    const std::string train =
        "Train your model on the source with weights.csv as its sample weights.";
    if (lead > 2 * check.error) {
      findings.advice = train;
    } else if (finds_unlike_rows && lead > -2 * check.error) {
      findings.advice =
          train +
          " They take weight from rows that are unlike the target, although the second moments, "
          "which the discrepancy measures, show no clear gain.";
    } else {
      findings.advice =
          "The weights do no better than equal ones on target rows that they were not fitted to, "
          "so "
          "use the source as it is, or get more target rows.";
    }
  }
  if (screen.empty.foreign_feature < 0) return;
  findings.advice = fmt::format(
      "Check {0} before you use the weights: almost no source row has a value like the target's, "
      "and no weights can mend that. If it is a number that only counts rows or time, leave it out "
      "with data.ignore.",
      quote(names[screen.empty.foreign_feature]));
}

}  // namespace nestgrad
