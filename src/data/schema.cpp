#include "data/schema.h"

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "base/shape.h"
#include "base/text.h"

namespace nestgrad {
namespace {

/// Guesses whether the features are pixels: they are stored as bytes, some value is at least 128,
/// and the rows are images or have at least 64 columns.
bool looks_like_pixels(Collective& collective, const Dataset& own) {
  double bright = 0;
  on_every_rank(collective, [&] {
    if (std::ranges::any_of(own.bytes, [](std::uint8_t value) { return value >= 128; })) bright = 1;
  });
  collective.max(std::span(&bright, 1));
  return bright > 0 && (own.shape.size() > 1 || own.width() >= 64);
}

/// Returns each column's mean of `term(value, column)` over the rows of all ranks, skipping missing
/// values. It also sets `missing` to the number of values skipped in each column.
template <class Term>
std::vector<double> column_means(Collective& collective, const Dataset& own,
                                 std::vector<Index>& missing, const Term& term) {
  const Index width = own.width();
  std::vector<double> sums(width), missing_counts(width + 1);
  // The extra last entry counts the rows, which saves a separate reduction.
  missing_counts.back() = static_cast<double>(own.rows);
  const auto add_rows = [&](const auto* values) {
    for (Index row = 0; row < own.rows; ++row, values += width) {
      interruption_point();
      for (Index column = 0; column < width; ++column) {
        const auto value = values[column];
        if (std::is_floating_point_v<decltype(value)> && std::isnan(value)) {
          ++missing_counts[column];
        } else {
          sums[column] += term(value, column);
        }
      }
    }
  };
  on_every_rank(collective, [&] {
    own.bytes.empty() ? add_rows(own.numbers.data()) : add_rows(own.bytes.data());
  });
  collective.sum(sums);
  collective.sum(missing_counts);
  missing.resize(width);
  for (Index column = 0; column < width; ++column) {
    sums[column] /= std::max(missing_counts.back() - missing_counts[column], 1.0);
    missing[column] = static_cast<Index>(missing_counts[column]);
  }
  return sums;
}

/// Replaces each value by the mean of all values that have the same index modulo `period`. With the
/// number of channels as the period, this averages each channel of an image.
void average_by_period(std::vector<double>& values, std::size_t period) {
  std::vector<double> sums(period);
  for (std::size_t i = 0; i < values.size(); ++i) sums[i % period] += values[i];
  const std::size_t count = values.size() / period;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = sums[i % period] / count;
}

}  // namespace

Index Schema::read_width() const { return size_of(shape) - std::ssize(flagged) - content.width; }

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names = columns.feature_names();
  for (Index k = std::ssize(names); k < read_width(); ++k) names.push_back(std::to_string(k));
  for (const Index feature : flagged) names.push_back(names[feature] + " (missing)");
  return names;
}

bool Schema::was_filled(const Dataset& data, Index row, Index feature) const {
  const auto flag = std::ranges::lower_bound(flagged, feature);
  return flag != flagged.end() && *flag == feature &&
         data.at(row, read_width() + (flag - flagged.begin()), data.width()) == 1;
}

void Schema::fit_flags(Collective& collective, Dataset& own) {
  // A weight that is learned from fewer rows than this is mostly noise.
  constexpr Index kFewestMissing = 5;
  column_means(collective, own, missing, [](double /*value*/, Index) { return 0; });
  for (Index feature = 0; feature < own.width(); ++feature) {
    if (missing[feature] >= kFewestMissing) flagged.push_back(feature);
  }
  on_every_rank(collective, [&] { add_flags(own); });
  shape = own.shape;
}

void Schema::add_flags(Dataset& data) const {
  if (flagged.empty() || data.shape.empty()) return;
  const Index from = data.width(), to = from + std::ssize(flagged);
  Pages<float> numbers(data.rows * to);
  for (Index row = 0; row < data.rows; ++row) {
    float* const own = &numbers[row * to];
    for (Index k = 0; k < from; ++k) own[k] = data.at(row, k, from);
    for (Index k = from; k < to; ++k) own[k] = std::isnan(own[flagged[k - from]]) ? 1 : 0;
  }
  data.bytes = Pages<std::uint8_t>();
  data.numbers = std::move(numbers);
  data.shape = {to};
}

void Schema::fit_scaling(Collective& collective, const Dataset& own, DataOptions::Scaling scaling) {
  using enum DataOptions::Scaling;
  if (scaling == kDetect)
    scaling = !columns.has_levels() && looks_like_pixels(collective, own) ? kPixels : kStandard;
  std::vector<double> means =
      column_means(collective, own, missing, [](double value, Index) { return value; });
  const Index channels = own.shape.size() == 2 ? 1 : own.shape.back();
  if (scaling == kChannels) average_by_period(means, channels);
  mean.assign(means.begin(), means.end());
  shift = scaling == kNone ? std::vector<float>(mean.size()) : mean;
  scale.assign(mean.size(), scaling == kPixels ? 1 / 255.0F : 1);
  if (scaling == kPixels || scaling == kNone) return;

  std::vector<double> variances = column_means(
      collective, own, missing,
      [&](double value, Index column) { return (value - mean[column]) * (value - mean[column]); });
  // The pixels of an image, or of one channel, share one variance. Otherwise nearly constant
  // pixels, such as dark corners, would be amplified enormously.
  if (own.shape.size() > 1) average_by_period(variances, scaling == kChannels ? channels : 1);
  std::transform(variances.begin(), variances.end(), scale.begin(), [](double variance) {
    return variance > 1e-70 ? static_cast<float>(1 / std::sqrt(variance)) : 0.0F;
  });
  // Flags and one-hot features are not scaled, since a rare one would get a very large value.
  std::fill(scale.end() - std::ssize(flagged), scale.end(), 1.0F);
  const std::vector<Index> starts = columns.feature_starts();
  for (Index k = 0; k < std::ssize(columns.levels) && !columns.coded; ++k) {
    std::fill_n(scale.begin() + starts[k], columns.levels[k].size(), 1.0F);
  }
}

void Schema::fit_sparse_scaling(const Dataset& train, DataOptions::Scaling scaling) {
  using enum DataOptions::Scaling;
  shift = mean = std::vector<float>(train.width());
  scale.assign(mean.size(), scaling == kPixels ? 1 / 255.0F : 1);
  if (scaling == kPixels || scaling == kNone) return;
  std::vector<float> largest(mean.size());
  for (std::size_t k = 0; k < train.numbers.size(); ++k) {
    largest[train.columns[k]] = std::max(largest[train.columns[k]], std::abs(train.numbers[k]));
  }
  std::ranges::transform(largest, scale.begin(),
                         [](float size) { return size > 1e-35F ? 1 / size : 0; });
}

Index Schema::fill(Dataset& data) const {
  if (is_embedded()) return 0;
  Index filled = 0;
  for (std::size_t i = 0; i < data.numbers.size(); ++i) {
    if (!std::isnan(data.numbers[i])) continue;
    data.numbers[i] = mean[i % mean.size()];
    ++filled;
  }
  return filled;
}

void Schema::prepare(Dataset& data, Fences::Use use, const Notify& notify) {
  SingleRank alone;
  fences.disarm(alone, data, use, columns, notify);
  add_flags(data);
  mention_filled(fill(data), data.source, *this, notify);
}

void mention_filled(Index count, const std::string& source, const Schema& schema,
                    const Notify& notify) {
  if (count == 0) return;
  notify(source + ": filled " + count_of(count, "missing value") + " with the training mean" +
         (schema.flagged.empty() ? "" : "; the model is also told which cells were missing"));
}

}  // namespace nestgrad
