#include "nn/cpu/column_embeddings.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {
namespace {

using Embedding = TabularLayout::Embedding;

void find_knots(const Embedding& table, const float* parameters, float* knots) {
  const Index width = table.width, bins = table.rows - 1;
  const float* steps = parameters + width;
  const float gain = table.gain();
  for (Index c = 0; c < width; ++c) {
    float value = 0;
    for (Index b = 0; b < bins; ++b) value -= table.column.bin_means[b] * steps[b * width + c];
    knots[c] = parameters[c];
    for (Index b = 0; b <= bins; ++b) {
      knots[(b + 1) * width + c] = gain * value;
      if (b < bins) value += steps[b * width + c];
    }
    knots[(bins + 2) * width + c] = 0;
  }
}

/// The transpose of `find_knots`.
void add_knot_gradient(const Embedding& table, const float* knots, float* gradient) {
  const Index width = table.width, bins = table.rows - 1;
  const float gain = table.gain();
  for (Index c = 0; c < width; ++c) {
    float total = 0;
    for (Index b = 0; b <= bins; ++b) total += knots[(b + 1) * width + c];
    gradient[c] += knots[c];
    float above = total;
    for (Index b = 0; b < bins; ++b) {
      above -= knots[(b + 1) * width + c];
      gradient[(b + 1) * width + c] += gain * (above - table.column.bin_means[b] * total);
    }
  }
}

}  // namespace

ColumnEmbeddings::ColumnEmbeddings(const TabularLayout& layout)
    : layout_(layout), places_(layout.embeddings.size() * Network::kBlockRows) {
  for (const Embedding& table : layout.embeddings) {
    if (!table.is_numeric()) continue;
    knots_.resize(std::max(std::ssize(knots_), (table.rows + 2) * table.width));
  }
}

void ColumnEmbeddings::forward(ConstMatrix inputs, const float* parameters, Matrix embedded) {
  for (Index j = 0; j < inputs.columns; ++j) {
    const Embedding& table = layout_.embeddings[j];
    const Index width = table.width;
    Place* places = &places_[j * Network::kBlockRows];
    if (!table.is_numeric()) {
      for (Index i = 0; i < inputs.rows; ++i) {
        const float code = inputs[i][j];
        const bool known = code >= 0 && code < static_cast<float>(table.rows);
        places[i].row = known ? static_cast<std::int32_t>(code) : 0;
        const float* own = parameters + table.offset + places[i].row * width;
        for (Index c = 0; c < width; ++c) embedded[i][table.first + c] = own[c];
      }
      continue;
    }
    find_knots(table, parameters + table.offset, knots_.data());
    const std::vector<float>& quantiles = table.column.quantiles;
    for (Index i = 0; i < inputs.rows; ++i) {
      const float x = inputs[i][j];
      Place place{0, 0};
      float plain = 0;
      if (!std::isnan(x)) {
        const float inside = std::clamp(x, quantiles.front(), quantiles.back());
        for (const float quantile : quantiles) place.row += quantile <= inside ? 1 : 0;
        if (place.row < table.rows) {
          const float below = quantiles[place.row - 1];
          place.share = (inside - below) / (quantiles[place.row] - below);
        }
        const float bounded = std::clamp(x, -1e6F, 1e6F);
        plain = bounded / std::sqrt(1 + bounded * bounded / 9);
      }
      places[i] = place;
      const float* knot = &knots_[place.row * width];
      float* out = embedded[i] + table.first;
      for (Index c = 0; c < width; ++c)
        out[c] = knot[c] + place.share * (knot[width + c] - knot[c]);
      out[0] += plain;
    }
  }
}

void ColumnEmbeddings::backward(ConstMatrix derivatives, float* gradient) {
  for (Index j = 0; j < std::ssize(layout_.embeddings); ++j) {
    const Embedding& table = layout_.embeddings[j];
    const Index width = table.width;
    const Place* places = &places_[j * Network::kBlockRows];
    if (!table.is_numeric()) {
      for (Index i = 0; i < derivatives.rows; ++i) {
        float* own = gradient + table.offset + places[i].row * width;
        for (Index c = 0; c < width; ++c) own[c] += derivatives[i][table.first + c];
      }
      continue;
    }
    std::ranges::fill(knots_, 0.0F);
    for (Index i = 0; i < derivatives.rows; ++i) {
      const auto [row, share] = places[i];
      for (Index c = 0; c < width; ++c) {
        const float derivative = derivatives[i][table.first + c];
        knots_[row * width + c] += (1 - share) * derivative;
        knots_[(row + 1) * width + c] += share * derivative;
      }
    }
    add_knot_gradient(table, knots_.data(), gradient + table.offset);
  }
}

}  // namespace nestgrad
