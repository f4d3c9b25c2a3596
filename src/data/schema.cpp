#include "data/schema.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace nestgrad {
namespace {

/// Bytes that are an image's, or that fill a wide table and span most of their range.
bool looks_like_pixels(const Dataset& data) {
  if (data.bytes.empty() || *std::max_element(data.bytes.begin(), data.bytes.end()) < 128) {
    return false;
  }
  return data.shape.size() > 1 || data.width() >= 64;
}

/// Each column's mean of `term(value, column)`, over the values that are not missing.
template <class Term>
std::vector<double> column_means(const Dataset& data, const Term& term) {
  const Index width = data.width();
  std::vector<double> sums(width), counts(width);
  for (Index row = 0; row < data.rows; ++row) {
    for (Index column = 0; column < width; ++column) {
      const float value = data.at(row, column, width);
      if (std::isnan(value)) continue;
      sums[column] += term(value, column);
      ++counts[column];
    }
  }
  for (Index column = 0; column < width; ++column) sums[column] /= std::max(counts[column], 1.0);
  return sums;
}

/// Replaces each value by the mean of those that lie a multiple of `period` from it.
void pool(std::vector<double>& values, std::size_t period) {
  std::vector<double> sums(period);
  for (std::size_t i = 0; i < values.size(); ++i) sums[i % period] += values[i];
  const std::size_t count = values.size() / period;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = sums[i % period] / count;
}

}  // namespace

void Schema::fit_scaling(const Dataset& train, DataOptions::Scaling scaling) {
  using enum DataOptions::Scaling;
  if (scaling == kDetect) scaling = looks_like_pixels(train) ? kPixels : kStandard;
  std::vector<double> means = column_means(train, [](double value, Index) { return value; });
  const Index channels = train.shape.size() == 2 ? 1 : train.shape.back();
  if (scaling == kChannels) pool(means, channels);
  mean.assign(means.begin(), means.end());
  shift = scaling == kNone ? std::vector<float>(mean.size()) : mean;
  scale.assign(mean.size(), scaling == kPixels ? 1 / 255.0F : 1);
  if (scaling == kPixels || scaling == kNone) return;

  std::vector<double> variances = column_means(train, [&](double value, Index column) {
    return (value - mean[column]) * (value - mean[column]);
  });
  // An image keeps its proportions, or its dark corners would shout.
  if (train.shape.size() > 1) pool(variances, scaling == kChannels ? channels : 1);
  std::transform(variances.begin(), variances.end(), scale.begin(), [](double variance) {
    return variance > 1e-70 ? static_cast<float>(1 / std::sqrt(variance)) : 0.0F;
  });
}

void Schema::fill_missing(Dataset& data, const Notify& notify) const {
  Index filled = 0;
  for (std::size_t i = 0; i < data.numbers.size(); ++i) {
    if (!std::isnan(data.numbers[i])) continue;
    data.numbers[i] = mean[i % mean.size()];
    ++filled;
  }
  if (filled == 0) return;
  notify(data.source + ": filled " + count_of(filled, "missing value") + " with the training mean");
}

void Schema::save(Snapshot& snapshot) const {
  snapshot.put_texts("labels", classes);
  snapshot.put("preprocessing/shape", shape);
  snapshot.put_texts("preprocessing/column_names", columns.names);
  snapshot.put("preprocessing/column_roles", columns.roles);
  snapshot.put("preprocessing/mean", mean);
  snapshot.put("preprocessing/shift", shift);
  snapshot.put("preprocessing/scale", scale);
}

Schema Schema::load(const Snapshot& snapshot) {
  return {snapshot.get<Index>("preprocessing/shape"),
          {snapshot.texts("preprocessing/column_names"),
           snapshot.get<Index>("preprocessing/column_roles")},
          snapshot.texts("labels"),
          snapshot.get<float>("preprocessing/mean"),
          snapshot.get<float>("preprocessing/shift"),
          snapshot.get<float>("preprocessing/scale")};
}

void store_compactly(Dataset& data) {
  const auto is_byte = [](float value) {
    return value >= 0 && value <= 255 && value == static_cast<float>(static_cast<int>(value));
  };
  if (data.numbers.empty() || !std::all_of(data.numbers.begin(), data.numbers.end(), is_byte))
    return;
  data.bytes.assign(data.numbers.begin(), data.numbers.end());
  data.numbers = std::vector<float>();
}

}  // namespace nestgrad
