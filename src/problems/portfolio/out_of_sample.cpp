#include "problems/portfolio/out_of_sample.h"

#include <fmt/core.h>

#include "base/text.h"

namespace nestgrad {
namespace {

void add_new_metrics(const Metrics& more, Metrics& metrics) {
  for (const Metric& metric : more) {
    if (!find_metric(metrics, metric.name)) metrics.push_back(metric);
  }
}

void add_record(const TrackRecord& record, Findings& findings) {
  findings.answer += ' ' + record.text();
  add_new_metrics(record.metrics(TrackRecord::kPortfolio), findings.revised);
  add_new_metrics(record.metrics(TrackRecord::kEqual), findings.baselines.at(0).metrics);
  add_new_metrics(record.metrics(TrackRecord::kSafest), findings.baselines.at(1).metrics);
  for (ReportFigure& figure : record.figures()) findings.figures.push_back(std::move(figure));
  findings.files.push_back(record.csv());
  if (record.periods_with_cash() == 0) return;
  findings.notes.push_back(fmt::format(
      "In {} of the periods {}, an asset that was held had no return, and earned nothing.",
      with_commas(record.periods_with_cash()), record.place()));
}

Findings::File fold_weights_csv(const Universe& universe,
                                const std::vector<WalkForward::Fit>& folds) {
  const std::vector<PeriodDate> dates = universe.train.dates();
  std::string text = "first_period,last_period,name,weight\n";
  for (const WalkForward::Fit& fold : folds) {
    for (Index i = 0; i < universe.size(); ++i) {
      text += fmt::format("{},{},{},{}\n", csv_cell(dates[fold.periods.first].text),
                          csv_cell(dates[fold.periods.end - 1].text), csv_cell(universe.names[i]),
                          fold.weights[i]);
    }
  }
  return {"walk_forward_weights.csv", text};
}

std::string walk_forward_note(const PortfolioConfig& config, const Universe& universe,
                              const std::vector<WalkForward::Fit>& folds) {
  std::string note = fmt::format(
      "The walk forward fits {}, each to all the periods before those in which it is held, from "
      "{} on.",
      count_of(std::ssize(folds), "portfolio"),
      universe.train.dates()[folds[0].periods.first].text);
  if (config.turnover_cost > 0)
    note +=
        " The fits ignore the holdings, and pay problem.turnover_cost only once to trade from each "
        "to the next. That is too little if you divided your cost by the periods of holding.";
  if (const Index missed = std::ranges::count(folds, false, &WalkForward::Fit::meets_limit))
    note += fmt::format(" In {} nothing met the limit, so the lowest risk was held.",
                        count_of(missed, "fold"));
  if (const Index skipped = config.folds - std::ssize(folds)) {
    note += fmt::format(" It leaves out {} with too few assets to meet the bounds.",
                        count_of(skipped, "more fold"));
  }
  return note;
}

}  // namespace

void add_out_of_sample(const PortfolioConfig& config, const Universe& universe,
                       const TrackRecord::Holdings& answers,
                       const std::vector<WalkForward::Fit>& folds, Findings& findings) {
  const double whole = universe.series.in_percent ? 100 : 1;
  const auto add_file = [&](const std::string& name, const Periods& periods) {
    if (periods.empty()) return;
    TrackRecord record(name, "of the " + name + " file", config.risk, whole);
    record.hold(answers, periods.returns(), periods.dates(), config.limit, 0);
    add_record(record, findings);
  };
  add_file("test", universe.test);
  add_file("validation", universe.validation);
  if (!folds.empty()) {
    TrackRecord record("walk_forward", "of the walk forward", config.risk, whole);
    const std::vector<PeriodDate> dates = universe.train.dates();
    for (const WalkForward::Fit& fold : folds) {
      const Index first = fold.periods.first, count = fold.periods.size();
      record.hold({fold.weights, fold.equal, fold.safest},
                  universe.train.returns().middleRows(first, count),
                  std::span(dates).subspan(first, count), fold.limit, config.turnover_cost);
    }
    findings.notes.push_back(walk_forward_note(config, universe, folds));
    add_record(record, findings);
    findings.files.push_back(fold_weights_csv(universe, folds));
  }
  if (folds.empty() && universe.test.empty() && universe.validation.empty()) return;
  findings.notes.push_back(fmt::format("Wealth and drawdown take the returns as {} (data.unit).",
                                       universe.series.in_percent ? "percentages" : "fractions"));
}

}  // namespace nestgrad
