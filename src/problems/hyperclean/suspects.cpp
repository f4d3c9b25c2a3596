#include "problems/hyperclean/suspects.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "data/image/thumbnail.h"
#include "data/table/relabel.h"
#include "model/prediction/scores.h"
#include "problems/hyperclean/label_noise.h"
#include "problems/row_table.h"

namespace nestgrad {
namespace {

constexpr Index kMostFeaturesShown = 8;

/// Calls `take(name, text)` for the first few feature columns of a table's row.
template <class Take>
void for_each_cell(const Dataset& row, const Columns& columns, const Take& take) {
  const std::vector<Index> starts = columns.feature_starts();
  for (Index column = 0; column < std::ssize(columns.roles); ++column) {
    const Index role = columns.roles[column];
    if (role < 0 || role >= kMostFeaturesShown) continue;
    const auto levels = columns.levels_of(role);
    std::string text = levels.empty() ? fmt::format("{:.6g}", row.at(0, starts[role], 0)) : "";
    for (Index k = 0; k < std::ssize(levels); ++k) {
      if (row.at(0, starts[role] + k, 0) == 1) text = levels[k];
    }
    take(columns.names.empty() ? fmt::format("column {}", column) : columns.names[column], text);
  }
}

}  // namespace

Suspects::Suspects(Classifier& classifier, const Examples& noisy, const FrozenModel& model,
                   ConstView<float> x)
    : noisy_(noisy),
      classes_(noisy.data->labels.names),
      few_rows_(x.size() < 2 * classifier.parameter_count() || x.size() < 2000) {
  const LabelNoise noise(classifier, noisy, model);
  const std::vector<float> logits = classifier.apply(*noisy.data, model);
  for (Index row = 0; row < x.size(); ++row) {
    std::vector<double> chances =
        probabilities(std::span(logits).subspan(row * classes_.size(), classes_.size()));
    noise.condition_on(noisy.labels[row], chances);
    scores_.push_back(1 - chances[noisy.labels[row]]);
    weights_.push_back(sigmoid(x[row]));
    suggested_.push_back(std::max_element(chances.begin(), chances.end()) - chances.begin());
    chances[noisy.labels[row]] = -1;
    alternatives_.push_back(std::ranges::max_element(chances) - chances.begin());
  }
  order_ = highest_first(scores_);
}

std::string Suspects::csv() const {
  std::vector<std::string> cells;
  for (const std::string& name : classes_) cells.push_back(csv_cell(name));
  return row_table(*noisy_.data, "label,suggested_label,weight,score", order_, [&](Index row) {
    return fmt::format("{},{},{},{}", cells[noisy_.labels[row]], cells[suggested_[row]],
                       weights_[row], scores_[row]);
  });
}

std::string Suspects::cleaned_csv(const Columns& columns) const {
  const Dataset& data = *noisy_.data;
  if (std::optional<std::string> table = relabelled_table(data, columns, suggested_))
    return std::move(*table);
  return row_table(data, "label", row_numbers(data.rows),
                   [&](Index row) { return csv_cell(classes_[suggested_[row]]); });
}

double Suspects::wrong_labels() const {
  return std::accumulate(scores_.begin(), scores_.end(), 0.0);
}

std::string Suspects::summary() const {
  constexpr Index kShown = 5;
  const Dataset& data = *noisy_.data;
  std::string first_few;
  Index shown = 0;
  for (const Index row : order_) {
    if (suggested_[row] == noisy_.labels[row]) continue;
    if (++shown > kShown) break;
    first_few += fmt::format(
        "  {} is labelled {}, but looks like {}\n",
        data.files.empty() ? fmt::format("row {}", data.first_row + row) : quote(data.files[row]),
        quote(classes_[noisy_.labels[row]]), quote(classes_[suggested_[row]]));
  }
  return estimate() + (shown > 0 ? "\nThe most suspect:\n" : "\n") + first_few;
}

std::string Suspects::estimate() const {
  const auto disputed = std::ranges::count_if(
      order_, [&](Index row) { return suggested_[row] != noisy_.labels[row]; });
  std::string text = fmt::format(
      "About {:.1f}% of the {} look wrong. cleaned.csv changes those that have a likelier class: "
      "{}.",
      100 * wrong_labels() / std::ssize(order_), count_of(std::ssize(order_), "training label"),
      with_commas(disputed));
  if (few_rows_)
    text +=
        "\nOn so few rows the model learns some wrong labels, so the true share may be far higher.";

  std::vector<bool> kept(classes_.size(), true);
  for (const std::int32_t label : noisy_.labels) kept[label] = false;
  for (const Index label : suggested_) kept[label] = true;
  std::vector<std::string> lost;
  for (std::size_t c = 0; c < kept.size(); ++c) {
    if (!kept[c]) lost.push_back(classes_[c]);
  }
  if (lost.empty()) return text;
  return text + fmt::format("\nNo row keeps the label {}, which may just be too rare to learn.",
                            quote_some(lost));
}

ReportFigure Suspects::figure(const Schema& schema) const {
  const Dataset& data = *noisy_.data;
  const bool images = data.shape.size() > 1;
  ReportFigure table{
      ReportFigure::Kind::kTable,
      "The most suspect rows",
      estimate() + " The score is the chance that a label is wrong; suspects.csv has every row.",
      {data.files.empty() ? "row" : "file", "label", "if wrong, likeliest", "score"}};
  for (const Index row :
       std::span(order_).first(std::min<std::size_t>(order_.size(), images ? 32 : 20))) {
    table.texts.insert(table.texts.end(),
                       {data.files.empty() ? std::to_string(data.first_row + row) : data.files[row],
                        classes_[noisy_.labels[row]], classes_[alternatives_[row]],
                        fmt::format("{:.3f}", scores_[row])});
    if (images) {
      table.pictures.push_back(thumbnail(data, row));
    } else if (!data.sparse()) {
      for_each_cell(data.features_of(row), schema.columns,
                    [&](const std::string& name, const std::string& text) {
                      if (row == order_[0]) table.headings.push_back(name);
                      table.texts.push_back(text);
                    });
    }
  }
  return table;
}

}  // namespace nestgrad
