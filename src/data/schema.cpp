#include "data/schema.h"

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "base/text.h"
#include "nestgrad/core/error.h"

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

/// A file holds a list of lists as their lengths and their concatenation.
template <class T>
std::vector<Index> lengths_of(const std::vector<std::vector<T>>& lists) {
  std::vector<Index> lengths(lists.size());
  for (std::size_t k = 0; k < lists.size(); ++k) lengths[k] = std::ssize(lists[k]);
  return lengths;
}

template <class T>
std::vector<T> concatenated(const std::vector<std::vector<T>>& lists) {
  std::vector<T> all;
  for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

template <class T>
std::vector<std::vector<T>> cut_into(const std::vector<T>& all, const std::vector<Index>& lengths) {
  std::vector<std::vector<T>> lists;
  auto next = all.begin();
  for (const Index length : lengths) {
    if (length < 0 || length > all.end() - next) throw InputError("the stored columns are damaged");
    lists.emplace_back(next, next + length);
    next += length;
  }
  return lists;
}

}  // namespace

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
  // One-hot features are not scaled, since a rare category would get a very large value.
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

void Schema::fill_missing(Dataset& data, const Notify& notify) const {
  mention_filled(fill(data), data.source, notify);
}

void Schema::save(Snapshot& snapshot) const {
  snapshot.put_texts("labels", classes);
  snapshot.put("preprocessing/shape", shape);
  snapshot.put_texts("preprocessing/column_names", columns.names);
  snapshot.put("preprocessing/column_roles", columns.roles);
  if (columns.sparse) snapshot.put_scalar<Index>("preprocessing/sparse", 1);
  if (columns.has_levels()) {
    snapshot.put("preprocessing/level_counts", lengths_of(columns.levels));
    snapshot.put_texts("preprocessing/levels", concatenated(columns.levels));
  }
  if (is_embedded()) {
    snapshot.put("preprocessing/quantile_counts", lengths_of(quantiles));
    snapshot.put("preprocessing/quantiles", concatenated(quantiles));
    snapshot.put("preprocessing/bin_counts", lengths_of(bin_means));
    snapshot.put("preprocessing/bin_means", concatenated(bin_means));
  }
  snapshot.put("preprocessing/mean", mean);
  snapshot.put("preprocessing/shift", shift);
  snapshot.put("preprocessing/scale", scale);
}

Schema Schema::load(const Snapshot& snapshot) {
  Columns columns{snapshot.texts("preprocessing/column_names"),
                  snapshot.get<Index>("preprocessing/column_roles")};
  columns.sparse = snapshot.contains("preprocessing/sparse");
  if (snapshot.contains("preprocessing/levels")) {
    columns.levels = cut_into(snapshot.texts("preprocessing/levels"),
                              snapshot.get<Index>("preprocessing/level_counts"));
  }
  std::vector<std::vector<float>> quantiles, bin_means;
  if (snapshot.contains("preprocessing/quantiles")) {
    columns.coded = true;
    quantiles = cut_into(snapshot.get<float>("preprocessing/quantiles"),
                         snapshot.get<Index>("preprocessing/quantile_counts"));
    bin_means = cut_into(snapshot.get<float>("preprocessing/bin_means"),
                         snapshot.get<Index>("preprocessing/bin_counts"));
  }
  return {snapshot.get<Index>("preprocessing/shape"),
          std::move(columns),
          snapshot.texts("labels"),
          snapshot.get<float>("preprocessing/mean"),
          snapshot.get<float>("preprocessing/shift"),
          snapshot.get<float>("preprocessing/scale"),
          {},
          std::move(quantiles),
          std::move(bin_means)};
}

void mention_filled(Index count, const std::string& source, const Notify& notify) {
  if (count == 0) return;
  notify(source + ": filled " + count_of(count, "missing value") + " with the training mean");
}

bool fits_bytes(const Dataset& data) {
  return std::ranges::all_of(data.numbers, [](float value) {
    return value >= 0 && value <= 255 && value == static_cast<float>(static_cast<int>(value));
  });
}

void store_compactly(Dataset& data) {
  if (data.numbers.empty() || data.sparse() || !fits_bytes(data)) return;
  data.bytes.assign(data.numbers.begin(), data.numbers.end());
  data.numbers = Pages<float>();
}

void store_as_numbers(Dataset& data) {
  if (data.bytes.empty()) return;
  data.numbers.assign(data.bytes.begin(), data.bytes.end());
  data.bytes = Pages<std::uint8_t>();
}

}  // namespace nestgrad
