#include "data/leaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace nestgrad {
namespace {

/// An input's value in one row, and that row's label.
using LabelledValue = std::pair<float, std::int32_t>;

/// Counts the rows that the best rule on one input gets wrong. The rule gives each category a
/// class. For a number, it gives each run of sorted values a class, and a run beyond one for each
/// class counts as a mistake. The missing values have a class of their own.
Index mistakes_of_rule(std::vector<LabelledValue> values, bool is_category, Index classes) {
  std::ranges::sort(values);
  Index mistakes = 0, runs = 0;
  std::int32_t last_label = -1;
  for (auto tie = values.begin(); tie != values.end();) {
    const auto end =
        std::find_if(tie, values.end(), [&](auto& next) { return next.first != tie->first; });
    Index most = 0;
    std::int32_t label = 0;
    for (auto same = tie; same != end;) {
      const auto next = std::upper_bound(same, end, *same);
      if (next - same > most) most = next - same, label = same->second;
      same = next;
    }
    mistakes += end - tie - most;
    // One row says nothing of its category.
    if (is_category && end - tie == 1) ++mistakes;
    if (!is_category && std::isfinite(tie->first) && label != std::exchange(last_label, label))
      ++runs;
    tie = end;
  }
  return mistakes + std::max<Index>(0, runs - classes);
}

}  // namespace

std::vector<std::string> leaking_inputs(const Data& data) {
  constexpr Index kMostRows = 4000, kMostValues = 1 << 19, kFewestRows = 20;
  const Dataset& train = data.train.shard ? data.train.shard->held : data.train;
  const Schema& schema = data.schema;
  const Index classes = std::ssize(schema.classes), width = train.width();
  if (classes == 0 || train.sparse() || train.shape.size() > 1 || schema.content.has_features())
    return {};
  const bool is_table = !schema.columns.roles.empty();
  const std::vector<Index> starts =
      is_table ? schema.columns.feature_starts() : row_numbers(schema.read_width() + 1);
  const Index inputs = std::ssize(starts) - 1;

  // Each class gives at most an equal share of the sample, so that a rare one is seen.
  const Index of_a_class = std::min(kMostRows, kMostValues / inputs) / classes;
  std::vector<std::pair<Index, std::int32_t>> sample;
  Index largest = 0;
  std::vector<std::vector<Index>> by_class(classes);
  for (Index row = 0; row < train.rows; ++row)
    by_class[data.train.labels.codes[row]].push_back(row);
  for (std::int32_t label = 0; label < classes; ++label) {
    const Index all = std::ssize(by_class[label]), taken = std::min(all, of_a_class);
    for (Index i = 0; i < taken; ++i) sample.emplace_back(by_class[label][i * all / taken], label);
    largest = std::max(largest, taken);
  }
  const Index others = std::ssize(sample) - largest;
  if (others < kFewestRows / 2 || std::ssize(sample) < kFewestRows * classes) return {};

  const std::vector<std::string> names =
      is_table ? schema.columns.input_names() : schema.feature_names();
  std::vector<std::string> leaking;
  for (Index input = 0; input < inputs; ++input) {
    const bool is_category = !schema.columns.levels_of(input).empty();
    std::vector<LabelledValue> values;
    for (const auto& [row, label] : sample) {
      // This sum is the feature itself, or the number of a one-hot level.
      float value = 0;
      for (Index k = starts[input]; k < starts[input + 1]; ++k) {
        value += train.at(row, k, width) * static_cast<float>(k - starts[input] + 1);
      }
      const bool is_missing =
          std::isnan(value) || (!is_category && schema.was_filled(train, row, starts[input]));
      values.emplace_back(is_missing ? INFINITY : value, label);
    }
    if (50 * mistakes_of_rule(std::move(values), is_category, classes) <= others)
      leaking.push_back(names[input]);
  }
  return leaking;
}

std::string leak_warning(const std::vector<std::string>& inputs) {
  return fmt::format(
      "{} alone gives the label away, and may be made from it; data.ignore leaves a column out",
      (inputs.size() > 1 ? "each of " : "") + quote_some(inputs));
}

}  // namespace nestgrad
