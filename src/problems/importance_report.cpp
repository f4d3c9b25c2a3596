#include "problems/importance_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/stage.h"
#include "base/text.h"
#include "model/prediction/importance.h"
#include "model/prediction/scores.h"

namespace nestgrad {
namespace {

/// Returns how many rows may pass through one copy of the model. This was tuned to take less than a
/// tenth of a default run, on the adult table and on those of the benchmark planted_columns.
Index importance_passes(const Model& model, const Data& data) {
  // A module's default run makes some ten passes over the rows, each with a pass back.
  if (!data.options.needs.module.empty()) return std::max<Index>(4000, 2 * data.train.rows);
  return model.is_cross_fitted() ? 60000 + data.train.rows / 4 : 100000;
}

struct PermutedRows {
  const Dataset* set = nullptr;
  const char* name = "";
  Index passes = 0;
};

PermutedRows rows_to_permute(const Model& model, const Data& data, Index columns,
                             const ImportanceOptions& options) {
  constexpr Index kEnoughRows = 500;
  const Index passes = importance_passes(model, data);
  // A test row passes through every copy of a cross-fitted model, and a training row through one.
  const Index of_test = passes / model.folds();
  if (model.is_cross_fitted() && options.training_rows_are_typical &&
      std::min(data.test.rows, of_test / columns) < kEnoughRows) {
    return {&data.train, "out-of-fold", passes};
  }
  if (!data.test.empty()) return {&data.test, data.test_is_held_out ? "held-out" : "test", of_test};
  if (data.validation.empty() || options.trains_on_validation) return {};
  return {&data.validation, "validation", passes};
}

void add_importance_file_and_figure(const InputColumns& columns,
                                    const std::vector<Importance>& found,
                                    const std::string& measure, Findings& findings) {
  constexpr Index kMostBars = 25, kMostNamed = 3;
  std::vector<double> values(found.size());
  std::ranges::transform(found, values.begin(), &Importance::value);
  ReportFigure bars{
      ReportFigure::Kind::kBars, "Importance by column",
      fmt::format("{} Each is given with its standard error. Columns that carry the same "
                  "information share their importance. importance.csv has all {}.",
                  measure, count_of(columns.size(), "column"))};
  std::string csv = "column,importance,standard_error\n";
  std::vector<std::string> named;
  for (const Index column : highest_first(values)) {
    const auto [value, error, rows] = found[column];
    csv += fmt::format("{},{:.6g},{:.3g}\n", csv_cell(columns.name(column)), value, error);
    if (std::ssize(bars.values) == kMostBars) continue;
    bars.texts.push_back(fmt::format("{} (\u00b1 {:.2g})", columns.name(column), error));
    bars.values.push_back(value);
    if (value > 2 * error && std::ssize(named) < kMostNamed) named.push_back(columns.name(column));
  }
  findings.files.push_back({"importance.csv", csv});
  findings.figures.push_back(bars);
  if (columns.size() == 1) return;
  findings.remarks +=
      named.empty() ? "No single column clearly matters to the model.\n"
                    : fmt::format("The model relies most on {}{}.\n",
                                  parse_number(named[0]) ? "the columns " : "", quote_some(named));
}

}  // namespace

void report_importance(const FittedModel& model, const Data& data, Findings& findings,
                       const ImportanceOptions& options) {
  constexpr Index kFewRows = 100, kFewOnASide = 20;
  const auto skip = [&](const std::string& reason) {
    findings.notes.push_back(fmt::format("There is no importance.csv, since {}.", reason));
  };
  const InputColumns columns(data.schema);
  if (columns.empty()) {
    const auto& shape = data.schema.external_shape;
    if (shape && shape->size() == 1) skip("only the module reads the rows");
    return;
  }
  const auto [set, name, passes] = rows_to_permute(model.network, data, columns.size(), options);
  if (set == nullptr) return skip("no rows were kept out of training");
  const std::vector<std::int32_t> labels =
      options.labels_of ? options.labels_of(*set) : set->labels.codes;
  std::map<std::int32_t, Index> sizes;
  for (const std::int32_t label : labels) ++sizes[label];
  sizes.erase(Categories::kUnknown);
  if (sizes.size() < 2) {
    return skip(
        fmt::format("the {} rows that the model can score have fewer than two classes", name));
  }
  const Stage stage("measuring the columns' importance");
  const std::vector<Importance> found =
      permutation_importance(model, columns, *set, labels, passes);
  if (found.empty()) {
    return skip(
        fmt::format("permuting {} would take too long", count_of(columns.size(), "column")));
  }

  const bool ranks = model.network.outputs() == 1;
  const auto [fewest, most] = std::ranges::minmax(found, {}, &Importance::rows);
  add_importance_file_and_figure(
      columns, found,
      fmt::format(
          "How much {} when a column is shuffled among {} {} rows.",
          ranks ? "the AUC falls" : "the Brier score, the probabilities' squared error, rises",
          with_commas(most.rows), name),
      findings);
  if (fewest.rows < most.rows) {
    findings.notes.push_back(fmt::format(
        "To save time, the importance of the {} that seem to matter most rests on {}, and that of "
        "the others on as few as {}, so theirs is rough.",
        count_of(std::ranges::count(found, most.rows, &Importance::rows), "column"),
        count_of(most.rows, "row"), fewest.rows));
  }
  const Index rare = ranks ? std::min(sizes[0], sizes[1]) : kFewOnASide;
  if (most.rows < kFewRows || rare < kFewOnASide) {
    findings.notes.push_back(fmt::format(
        "The columns' importance is rough, since it rests on only {}.",
        rare < kFewOnASide ? count_of(rare, "row") + " of one side" : count_of(most.rows, "row")));
  }
}

}  // namespace nestgrad
