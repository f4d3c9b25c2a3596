#include "problems/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "base/text.h"
#include "model/prediction/scores.h"

namespace nestgrad {

Findings::File Weights::csv(const Origin& origin) const {
  std::string text =
      with_input_column(low.size() > 0 ? "name,weight,low,high" : "name,weight", origin.id_name) +
      '\n';
  for (Index i = 0; i < values.size(); ++i) {
    interruption_point();
    text += fmt::format("{},{}{}{}\n", csv_cell(names[i]), values[i],
                        low.size() > 0 ? fmt::format(",{},{}", low[i], high[i]) : "",
                        origin.ids.empty() ? "" : ',' + csv_cell(origin.ids[i]));
  }
  return {"weights.csv", text};
}

std::string Weights::summary(const std::string& noun) const {
  constexpr Index kMostShown = 10, kLongestBar = 30;
  const std::vector<Index> order = highest_first({values.data(), names.size()});
  const double largest = values[order[0]];
  std::string text = fmt::format("The largest weights, of {}{}:\n", count_of(values.size(), noun),
                                 low.size() > 0 ? ", with their 90% intervals" : "");
  for (Index k = 0; k < std::min(kMostShown, values.size()); ++k) {
    const double weight = values[order[k]];
    if (weight < 0.005 * largest) break;
    text += fmt::format("  {:5.1f}%{}  {:{}}  {}\n", 100 * weight,
                        low.size() > 0 ? fmt::format(" ({:4.1f} to {:4.1f})", 100 * low[order[k]],
                                                     100 * high[order[k]])
                                       : "",
                        std::string(std::lround(kLongestBar * weight / largest), '#'), kLongestBar,
                        quote(names[order[k]]));
  }
  return text;
}

std::string Weights::leaders() const {
  constexpr Index kMostNamed = 3;
  constexpr double kLeastShareOfEqual = 0.01;
  std::vector<std::string> named;
  Index others = 0;
  for (const Index i : highest_first({values.data(), names.size()})) {
    if (values[i] * values.size() < kLeastShareOfEqual) break;
    if (std::ssize(named) == kMostNamed) {
      ++others;
    } else {
      named.push_back(fmt::format("{} ({:.1f}%)", quote(names[i]), 100 * values[i]));
    }
  }
  if (others > 0) named.push_back(count_of(others, "other"));
  const std::string last = named.back();
  named.pop_back();
  return named.empty() ? last : join(named) + " and " + last;
}

ReportFigure Weights::figure(const std::string& noun) const {
  constexpr Index kMostShown = 40, kAlwaysShown = 15;
  const Index visible = (values.array() > 1e-3 * values.maxCoeff()).count();
  std::vector<Index> shown = highest_first({values.data(), names.size()});
  shown.resize(std::min(values.size(), std::clamp(visible, kAlwaysShown, kMostShown)));
  ReportFigure bars{
      ReportFigure::Kind::kBars, "Weights by " + noun,
      fmt::format("{}{}, which sum to 1. Equal weights would be {:.3g}; weights.csv has all.",
                  values.size() > std::ssize(shown) ? "The largest of " : "",
                  count_of(values.size(), "weight"), 1.0 / values.size())};
  for (const Index i : shown) {
    bars.texts.push_back(low.size() > 0
                             ? fmt::format("{} ({:.2f} to {:.2f})", names[i], low[i], high[i])
                             : names[i]);
    bars.values.push_back(values[i]);
  }
  return bars;
}

}  // namespace nestgrad
