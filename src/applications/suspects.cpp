#include "applications/suspects.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "applications/label_noise.h"
#include "applications/row_table.h"
#include "applications/scores.h"
#include "core/text.h"

namespace nestgrad {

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

std::string Suspects::digest() const {
  constexpr Index kShown = 5;
  const Dataset& data = *noisy_.data;
  std::string first_few;
  Index disputed = 0;
  for (const Index row : order_) {
    if (suggested_[row] == noisy_.labels[row] || ++disputed > kShown) continue;
    first_few += fmt::format(
        "  {} is labelled {}, but looks like {}\n",
        data.files.empty() ? fmt::format("row {}", data.first_row + row) : quote(data.files[row]),
        quote(classes_[noisy_.labels[row]]), quote(classes_[suggested_[row]]));
  }
  const double wrong = std::accumulate(scores_.begin(), scores_.end(), 0.0);
  return fmt::format("About {:.1f}% of the {} look wrong, and {} have a likelier one.\n{}{}{}",
                     100 * wrong / std::ssize(order_),
                     count_of(std::ssize(order_), "training label"), with_commas(disputed),
                     few_rows_ ? "On so few rows the model learns some wrong labels, so the true "
                                 "share may be far higher.\n"
                               : "",
                     disputed > 0 ? "The most suspect:\n" : "", first_few);
}

}  // namespace nestgrad
