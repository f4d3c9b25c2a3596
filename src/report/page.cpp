#include "report/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/balance.h"
#include "report/chart.h"
#include "report/console.h"
#include "report/glossary.h"
#include "report/html.h"
#include "report/review_form.h"
#include "report/summary.h"
#include "report/verdict.h"

namespace nestgrad {
namespace {

using Runs = std::span<const RunRecord>;

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

/// Prefixes `text` with the run's name if the page shows several runs.
std::string with_run_name(const RunRecord& run, Runs runs, const std::string& text) {
  return runs.size() > 1 ? run.name + ": " + text : text;
}

/// Returns the title, and for each run its answer, the verdict on its baselines and its advice.
std::string heading(Runs runs, const std::string& title) {
  std::string html = element("h1", title);
  for (const RunRecord& run : runs) {
    const Outcome& outcome = run.outcome;
    const Verdict verdict = verdict_on(outcome);
    std::string sentences;
    for (const std::string& text :
         {outcome.message, outcome.answer, verdict.sentence, outcome.advice}) {
      if (text.empty()) continue;
      sentences += element("p", sentences.empty() ? with_run_name(run, runs, text) : text);
    }
    if (!sentences.empty()) {
      html += fmt::format("<div class={}>{}</div>\n", verdict.beats_all ? "verdict" : "doubt",
                          sentences);
    }
    html += element("p class=soft", with_run_name(run, runs, run_line(outcome, run.status)));
  }
  return html;
}

/// Returns a table of final metrics, with a column for each run and each baseline, and one for what
/// the metric means. It has either the solver's diagnostics, or all the other metrics.
std::string metrics_html(Runs runs, bool of_solver) {
  std::vector<std::string> header{""}, names, cells;
  std::map<std::string, std::string> meanings;
  std::vector<const Metrics*> columns;
  for (const RunRecord& run : runs) {
    header.push_back(runs.size() > 1 ? run.name : run.outcome.problem);
    columns.push_back(&run.outcome.metrics);
    for (const Metric& metric : run.outcome.metrics) {
      if (is_diagnostic(metric.name) != of_solver) continue;
      add_once(names, metric.name);
      meanings.emplace(metric.name, meaning_of(metric.name, run.outcome.problem));
    }
  }
  if (names.empty()) return {};
  for (const RunRecord& run : of_solver ? Runs() : runs) {
    for (const Baseline& baseline : run.outcome.baselines) {
      header.push_back(with_run_name(run, runs, baseline.name));
      columns.push_back(&baseline.metrics);
    }
  }
  header.emplace_back();
  for (const std::string& name : names) {
    cells.push_back(name);
    for (const Metrics* metrics : columns) {
      const std::optional<double> value = find_metric(*metrics, name);
      const bool diverged = name == names[0] && find_metric(*metrics, "diverged");
      cells.push_back(value ? format_metric(*value) : diverged ? "diverged" : "");
    }
    cells.push_back(meanings[name]);
  }
  return "<div class=metrics>" + html_table(header, cells) + "</div>\n";
}

std::string figures(Runs runs) {
  const std::string table = metrics_html(runs, false);
  std::string notes;
  for (const RunRecord& run : runs) {
    for (const std::string& note : run.outcome.notes) {
      notes += element("li", with_run_name(run, runs, note));
    }
  }
  return (table.empty() ? "" : element("h2", "Figures") + table) +
         (notes.empty() ? "" : element("h2", "Notes") + "<ul>" + notes + "</ul>\n");
}

std::string bars(const ReportFigure& figure) {
  const double longest = std::max(std::ranges::max(figure.values), 1e-300);
  std::string html = "<table class=bars>";
  for (std::size_t i = 0; i < figure.values.size(); ++i) {
    html +=
        fmt::format("\n<tr>{}{}<td><div style=\"width:{:.1f}%\"></div>",
                    element("td", figure.texts[i]), element("td", format_metric(figure.values[i])),
                    100 * std::max(figure.values[i], 0.0) / longest);
  }
  return html + "\n</table>\n";
}

std::string pictures(const ReportFigure& figure) {
  std::string html = "<div class=pictures>";
  auto cell = figure.texts.begin();
  for (const std::string& picture : figure.pictures) {
    html += fmt::format("\n<figure><img alt=\"{}\" src=\"data:image/png;base64,{}\"><figcaption>",
                        escaped(figure.headings[0] + ' ' + *cell), escaped(picture));
    for (const std::string& name : figure.headings) {
      html += fmt::format("{} {}<br>", element("span class=soft", name), escaped(*cell++));
    }
    html += "</figcaption></figure>";
  }
  return html + "\n</div>\n";
}

std::string bars_and_tables(Runs runs) {
  std::string html;
  for (const RunRecord& run : runs) {
    for (const ReportFigure& figure : run.figures) {
      if (figure.kind == ReportFigure::Kind::kCurves || figure.kind == ReportFigure::Kind::kReview)
        continue;
      html += element("h2", with_run_name(run, runs, figure.title)) +
              element("p class=soft", figure.caption);
      if (figure.kind == ReportFigure::Kind::kBars) {
        html += bars(figure);
      } else if (!figure.texts.empty()) {
        const std::string own =
            figure.pictures.empty() ? html_table(figure.headings, figure.texts) : pictures(figure);
        html += figure.kind == ReportFigure::Kind::kContent ? "<div class=content>" + own + "</div>"
                : figure.kind == ReportFigure::Kind::kSuspects
                    ? "<div class=suspects>" + own + "</div>"
                    : own;
      }
    }
  }
  return html;
}

/// The form takes the keyboard, so only the page of a single run has one.
std::string review(Runs runs) {
  const auto figure =
      std::ranges::find(runs[0].figures, ReportFigure::Kind::kReview, &ReportFigure::kind);
  return runs.size() > 1 || figure == runs[0].figures.end() ? "" : review_form(*figure);
}

/// Returns the charts of the runs' curve figures, such as ROC curves. A page of one run also shows
/// its baselines' curves. A page of several runs shows only the first curve of each.
std::string answer_curves(Runs runs) {
  std::vector<std::string> titles;
  for (const RunRecord& run : runs) {
    for (const ReportFigure& figure : run.figures) {
      if (figure.kind == ReportFigure::Kind::kCurves) add_once(titles, figure.title);
    }
  }
  std::string charts;
  std::vector<Series> named;
  for (const std::string& title : titles) {
    std::vector<std::string> axes;
    std::vector<Series> all;
    LogAxes is_log;
    for (std::size_t r = 0; r < runs.size(); ++r) {
      const auto figure = std::ranges::find(runs[r].figures, title, &ReportFigure::title);
      if (figure == runs[r].figures.end()) continue;
      axes = figure->headings;
      is_log.y = is_log.y || figure->is_logarithmic;
      for (std::size_t curve = 0; curve < (runs.size() > 1 ? 1 : figure->texts.size()); ++curve) {
        Series& series = all.emplace_back(
            Series{runs.size() > 1 ? runs[r].name : figure->texts[curve], r + curve});
        // The values are triples of (curve number, x, y).
        for (auto point = figure->values.begin(); point != figure->values.end(); point += 3) {
          if (point[0] == static_cast<double>(curve)) series.points.push_back({point[1], point[2]});
        }
      }
    }
    std::erase_if(all, [](const Series& series) { return series.name.empty(); });
    for (const Series& series : all) {
      if (std::ranges::count(named, series.name, &Series::name) == 0)
        named.push_back({series.name, series.number});
    }
    for (Series& series : all)
      std::erase_if(series.points, [&](const auto& point) { return is_log.y && !(point[1] > 0); });
    charts += line_chart(title, axes[0], axes[1], all, is_log);
  }
  return charts.empty() ? ""
                        : element("h2", "The answer") + legend(named) + "<div class=charts>\n" +
                              charts + "</div>\n";
}

/// Returns a chart of each metric against the step.
std::string progress(Runs runs) {
  std::vector<std::string> names;
  std::vector<Series> all;
  for (const RunRecord& run : runs) {
    all.push_back({run.name, all.size()});
    for (const Metric& metric : run.history.last_metrics()) add_once(names, metric.name);
  }
  std::string charts;
  for (const std::string& name : names) {
    std::vector<Series> own = all;
    for (Series& series : own) {
      const History& history = runs[series.number].history;
      const auto column = std::ranges::find(history.columns(), name) - history.columns().begin();
      for (Index row = 0; column < std::ssize(history.columns()) && row < history.rows(); ++row) {
        series.points.push_back({history.row(row)[0], history.row(row)[column]});
      }
    }
    charts += line_chart(name, "step", "", std::move(own));
  }
  if (charts.empty()) return {};
  return element("h2", "The solver's progress") + metrics_html(runs, true) +
         (runs.size() > 1 ? legend(all) : "") + "<div class=charts>\n" + charts + "</div>\n";
}

/// Returns the last section of the page: warnings, time by rank and settings.
std::string run_details(Runs runs) {
  std::string html = element("h2", "How it ran");
  for (const RunRecord& run : runs) {
    for (const std::string& warning : run.warnings)
      html += element("p class=doubt", with_run_name(run, runs, warning));
    const auto add = [&](const char* title, const std::string& text) {
      html +=
          fmt::format("<details>{}{}</details>\n",
                      element("summary", with_run_name(run, runs, title)), element("pre", text));
    };
    if (!run.outcome.times.empty())
      add("Time by rank", time_table(run.outcome.placements, run.outcome.times) + kTimeMeaning);
    add("Settings", run.configuration);
  }
  return html;
}

}  // namespace

std::string report_page(Runs runs) {
  const std::string title =
      runs.size() > 1 ? count_of(std::ssize(runs), "run") + " of nestgrad" : runs[0].name;
  return html_page(title, heading(runs, title) + review(runs) + figures(runs) +
                              answer_curves(runs) + bars_and_tables(runs) + progress(runs) +
                              run_details(runs));
}

}  // namespace nestgrad
