#include "problems/auc/sides.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/table/categories.h"
#include "model/training.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

Sides::Sides(const Dataset& train, const std::vector<std::string>& positive)
    : classes_(train.labels.names), sides_(classes_.size()) {
  for (const std::string& name : positive) {
    const Index found = find_label(classes_, name);
    if (found < 0) {
      throw InputError(fmt::format("problem.positive: {} is not a label of {}, which has {}",
                                   quote(name), train.source, quote_some(classes_)));
    }
    sides_[found] = 1;
  }
  if (!positive.empty()) return;
  if (classes_.size() != 2) {
    throw InputError(fmt::format("{} has {} ({}); list the positive ones in problem.positive",
                                 train.source, count_of(std::ssize(classes_), "label"),
                                 quote_some(classes_)));
  }
  const auto rows = train.labels.rows_by_name();
  sides_[rows[0].size() < rows[1].size() ? 0 : 1] = 1;
}

Examples Sides::examples_of(const Dataset& set) const {
  Examples examples{&set, set.labels.codes};
  for (std::int32_t& label : examples.labels) label = label < 0 ? 0 : sides_[label];
  const auto count = std::count(examples.labels.begin(), examples.labels.end(), 1);
  if (!set.empty() && (count == 0 || count == set.rows)) {
    throw InputError(fmt::format("{} has a single class: no row is {}, so it has no AUC",
                                 set.source, count == 0 ? "positive" : "negative"));
  }
  return examples;
}

std::vector<std::string> Sides::names_on(std::int32_t side) const {
  std::vector<std::string> names;
  for (std::size_t c = 0; c < sides_.size(); ++c) {
    if (sides_[c] == side) names.push_back(classes_[c]);
  }
  return names;
}

std::vector<std::string> Sides::titles() const {
  if (sides_.size() != 2) return {"negative", "positive"};
  return {names_on(0)[0], names_on(1)[0]};
}

std::vector<std::vector<Index>> rows_by_side(const Examples& examples, double imbalance,
                                             const RandomKey& key) {
  std::vector<std::vector<Index>> sides = Categories{{"0", "1"}, examples.labels}.rows_by_name();
  if (imbalance == 0) return sides;
  std::vector<Index>& positives = sides[1];
  const auto negatives = static_cast<double>(sides[0].size());
  const Index kept = std::max<Index>(1, std::llround(negatives * imbalance / (1 - imbalance)));
  if (kept > std::ssize(positives)) {
    throw InputError(fmt::format("problem.imbalance = {}: only {:.4g} of the rows are positive",
                                 imbalance,
                                 1 - negatives / static_cast<double>(examples.labels.size())));
  }
  Random random(key);
  draw_to_front(positives, kept, random);
  positives.resize(kept);
  return sides;
}

Population nearly_uniform(const std::vector<std::vector<Index>>& sides) {
  std::vector<Index> rows = sides[0];
  do {
    rows.insert(rows.end(), sides[1].begin(), sides[1].end());
  } while (static_cast<double>(sides[0].size()) >
           (1 - kLeastPositiveShare) * static_cast<double>(rows.size()));
  return Population::balanced({std::move(rows)});
}

}  // namespace nestgrad
