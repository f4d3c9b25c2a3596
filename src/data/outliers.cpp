#include "data/outliers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "base/text.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

/// Up to this many outliers of a feature are taken for mistakes. More may be what marks a class.
constexpr Index kFewOutliers = 4;

/// Calls `visit(row, feature, position)` for each stored value that lies beyond its fence.
template <class Visit>
void for_each_outlier(const Dataset& rows, const std::vector<Fence>& fences, const Visit& visit) {
  const auto admits_bytes = [](const Fence& fence) { return fence.low <= 0 && fence.high >= 255; };
  if (fences.empty() || (!rows.bytes.empty() && std::ranges::all_of(fences, admits_bytes))) return;
  const Index width = rows.width(), step = fences.size() == 1 ? 0 : 1;
  const bool sparse = rows.sparse();
  for (Index row = 0; row < rows.rows; ++row) {
    interruption_point();
    const Index first = sparse ? rows.starts[row] : row * width;
    const Index end = sparse ? rows.starts[row + 1] : first + width;
    for (Index at = first; at < end; ++at) {
      const Index feature = sparse ? rows.columns[at] : at - first;
      if (fences[feature * step].excludes(rows.at(0, at, 0))) visit(row, feature, at);
    }
  }
}

/// Returns all ranks' part of a sample of rows that are spread evenly over the set.
std::vector<float> sample_of_rows(Collective& collective, const Dataset& own, Index first,
                                  Index total) {
  constexpr Index kMostValues = 1 << 20, kFewestImages = 20, kFewestFlatRows = 500;
  const Index width = own.width();
  const Index wanted =
      std::max(kMostValues / width, own.shape.size() > 1 ? kFewestImages : kFewestFlatRows);
  const Index step = (total - 1) / wanted + 1;
  std::vector<float> mine, all;
  for (Index row = (step - first % step) % step; row < own.rows; row += step) {
    for (Index k = 0; k < width; ++k) mine.push_back(own.at(row, k, width));
  }
  if (collective.size() == 1) return mine;
  for (const std::vector<float>& part : all_gather_objects(collective, mine)) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

/// Returns whether the values are pixels from 0 to 255, apart from a few.
bool are_mostly_pixels(const std::vector<float>& values) {
  Index bright = 0, others = 0;
  for (const float value : values) {
    const bool is_byte = value >= 0 && value <= 255 && value == std::floor(value);
    others += is_byte ? 0 : 1;
    bright += is_byte && value >= 128 ? 1 : 0;
  }
  return others <= kFewOutliers && bright > kFewOutliers;
}

std::vector<Fence> sparse_fences(const Dataset& rows) {
  // Counts of words vary far more than measurements do.
  constexpr double kLeniency = 3;
  std::vector<std::vector<float>> values(rows.width(), {0});
  for (std::size_t k = 0; k < rows.numbers.size(); ++k) {
    std::vector<float>& own = values[rows.columns[k]];
    if (own.back() != rows.numbers[k]) own.push_back(rows.numbers[k]);
  }
  std::vector<Fence> fences;
  fences.reserve(values.size());
  for (std::vector<float>& own : values) fences.push_back(Fence::around(std::move(own), kLeniency));
  return fences;
}

std::string outlier_place(const Dataset& rows, Index row, const std::string& feature) {
  if (!rows.origin.parts.empty()) return fmt::format("{} of {}", feature, rows.place(row));
  const std::string line =
      rows.origin.lines.empty() ? "" : fmt::format(" (line {})", rows.origin.lines[row]);
  return fmt::format("{} of row {}{}", feature, rows.number_of(row), line);
}

}  // namespace

Fence Fence::around(std::vector<float> values, double leniency) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const float median = values[values.size() / 2];
  // A constant has no range to go by, and neither has one with a single exception.
  constexpr Index kEnoughValues = 20;
  const Index others = std::ssize(values) - std::ranges::count(values, median);
  if (others == 0 || (others == 1 && std::ssize(values) >= kEnoughValues)) {
    const float reach = 100 * std::max(1.0F, std::abs(median));
    return std::ssize(values) < kEnoughValues ? Fence{.median = median}
                                              : Fence{median - reach, median + reach, median};
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const Index count = std::ssize(values),
              middle = std::ranges::find(values, median) - values.begin();
  // The inner values are trusted. They take in each further one that is within their reach, so that
  // a long tail is no outlier. A few different values say little, so their reach is longer.
  const Index doubted = std::max({Index{1}, std::min(kFewOutliers, count / 5), count / 100});
  Index low = std::min(doubted, middle), high = std::max(count - 1 - doubted, middle);
  if (low >= high) {
    const auto gap = [&](Index to) { return std::abs(double{values[to]} - median); };
    const bool goes_up = middle == 0 || (middle + 1 < count && gap(middle + 1) <= gap(middle - 1));
    low = middle - (goes_up ? 0 : 1);
    high = low + 1;
  }
  const double factor = leniency * (2 + 60.0 / static_cast<double>(count));
  while (true) {
    const double reach = factor * (double{values[high]} - values[low]);
    if (high + 1 < count && values[high + 1] <= values[high] + reach) {
      ++high;
    } else if (low > 0 && values[low - 1] >= values[low] - reach) {
      --low;
    } else {
      constexpr double kLargest = std::numeric_limits<float>::max();
      return {static_cast<float>(std::max(values[low] - reach, -kLargest)),
              static_cast<float>(std::min(values[high] + reach, kLargest)), median};
    }
  }
}

Fences Fences::fit(Collective& collective, const Dataset& own, Index first, Index total,
                   const Columns& columns) {
  if (own.sparse()) return {sparse_fences(own)};
  std::vector<float> sample = sample_of_rows(collective, own, first, total);
  const Index width = own.width();
  const auto is_nan = [](float value) { return std::isnan(value); };
  if (own.shape.size() > 1 || (width >= 64 && !columns.has_levels() && are_mostly_pixels(sample))) {
    if (are_mostly_pixels(sample)) return {{Fence{.low = -255, .high = 2 * 255}}};
    std::erase_if(sample, is_nan);
    return {{Fence::around(std::move(sample))}};
  }
  Fences fences{std::vector<Fence>(width)};
  const std::vector<Index> starts =
      columns.roles.empty() ? row_numbers(width + 1) : columns.feature_starts();
  for (Index input = 0; input + 1 < std::ssize(starts); ++input) {
    if (!columns.levels_of(input).empty()) continue;
    std::vector<float> values;
    for (Index at = starts[input]; at < std::ssize(sample); at += width) {
      if (!is_nan(sample[at])) values.push_back(sample[at]);
    }
    fences.of_features[starts[input]] = Fence::around(std::move(values));
  }
  return fences;
}

void Fences::disarm(Collective& collective, Dataset& own, Use use, const Columns& columns,
                    const Notify& notify) {
  constexpr std::size_t kMostNamed = 3;
  if (of_features.empty() || own.shape.empty()) return;
  std::vector<double> counts(of_features.size());
  std::vector<std::string> examples, names;
  on_every_rank(collective, [&] {
    for_each_outlier(own, of_features, [&](Index row, Index feature, Index at) {
      if (++counts[feature % counts.size()] > kFewOutliers || examples.size() == kMostNamed) return;
      if (names.empty()) names = columns.feature_names();
      const std::string name = feature < std::ssize(names) ? "column " + quote(names[feature])
                                                           : fmt::format("feature {}", feature);
      examples.push_back(
          fmt::format("{:.7g} in {}", own.at(0, at, 0), outlier_place(own, row, name)));
    });
  });
  collective.sum(counts);
  std::vector<bool> moves_to_fence(counts.size());
  Index moved = 0, replaced = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    moves_to_fence[k] = use == Use::kScoring || use == Use::kWeighting ||
                        counts[k] > kFewOutliers || (use == Use::kValidation && has_many[k]);
    (moves_to_fence[k] ? moved : replaced) += static_cast<Index>(counts[k]);
  }
  if (use == Use::kTraining || use == Use::kWeighting) {
    for (const double count : counts) has_many.push_back(count > kFewOutliers);
    moved_in_training = moves_to_fence;
  }
  if (moved + replaced == 0) return;
  on_every_rank(collective, [&] { replace(own, moves_to_fence); });
  std::vector<std::string> named;
  for (const std::vector<std::string>& part : all_gather_objects(collective, examples)) {
    named.insert(named.end(), part.begin(), part.end());
  }
  named.resize(std::min(named.size(), kMostNamed));
  const bool is_one = moved + replaced == 1;
  notify(fmt::format(
      "{}: {} far outside the other training values: {}{}. {} as {}; data.missing marks a value as "
      "missing, and data.outliers = \"keep\" takes all as they are",
      own.source, count_of(moved + replaced, "cell") + (is_one ? " lies" : " lie"), join(named),
      moved + replaced > std::ssize(named) ? ", and others" : "",
      is_one ? "It counts" : "Each counts",
      moved == 0      ? "its column's median"
      : replaced == 0 ? "less extreme"
                      : "its column's median, or as less extreme"));
}

void Fences::replace(Dataset& rows, const std::vector<bool>& moves_to_fence) const {
  for_each_outlier(rows, of_features, [&](Index /*row*/, Index feature, Index at) {
    const std::size_t k = feature % of_features.size();
    const Fence& fence = of_features[k];
    // Bytes are whole, and a fence need not be. Floats follow them, so that both give one result.
    const float value = rows.at(0, at, 0), low = std::ceil(fence.low),
                high = std::floor(fence.high);
    const bool is_whole = value == std::floor(value) && high - low >= 8;
    const float tame = !moves_to_fence[k] ? fence.median
                       : is_whole         ? std::clamp(value, low, high)
                                          : std::clamp(value, fence.low, fence.high);
    if (!rows.bytes.empty() && !(tame >= 0 && tame <= 255 && tame == std::floor(tame)))
      store_as_numbers(rows);
    if (rows.bytes.empty()) {
      rows.numbers[at] = tame;
    } else {
      rows.bytes[at] = static_cast<std::uint8_t>(tame);
    }
  });
}

}  // namespace nestgrad
