#include "applications/suspects.h"

#include <fmt/core.h>

#include <algorithm>

#include "applications/scores.h"
#include "core/text.h"

namespace nestgrad {

Suspects::Suspects(const Examples& noisy, const std::vector<std::string>& classes,
                   std::span<const float> logits, ConstView<float> x)
    : noisy_(noisy), classes_(classes) {
  for (Index row = 0; row < x.size(); ++row) {
    const std::vector<double> chances =
        probabilities(logits.subspan(row * classes.size(), classes.size()));
    scores_.push_back(1 - chances[noisy.labels[row]]);
    weights_.push_back(sigmoid(x[row]));
    suggested_.push_back(std::max_element(chances.begin(), chances.end()) - chances.begin());
  }
  order_ = highest_first(scores_);
}

std::string Suspects::csv() const {
  std::vector<std::string> cells;
  for (const std::string& name : classes_) cells.push_back(csv_cell(name));
  std::string text = "row,label,suggested_label,weight,score\n";
  for (const Index row : order_) {
    text += fmt::format("{},{},{},{},{}\n", noisy_.data->first_row + row, cells[noisy_.labels[row]],
                        cells[suggested_[row]], weights_[row], scores_[row]);
  }
  return text;
}

std::string Suspects::digest() const {
  constexpr Index kShown = 5;
  std::string first_few;
  Index disputed = 0;
  for (const Index row : order_) {
    if (suggested_[row] == noisy_.labels[row] || ++disputed > kShown) continue;
    first_few +=
        fmt::format("  row {} is labelled {}, but looks like {}\n", noisy_.data->first_row + row,
                    quote(classes_[noisy_.labels[row]]), quote(classes_[suggested_[row]]));
  }
  return fmt::format("The cleaned model disputes {} of the {}.{}\n{}", with_commas(disputed),
                     count_of(std::ssize(order_), "training label"),
                     disputed > 0 ? " The most suspect:" : "", first_few);
}

}  // namespace nestgrad
