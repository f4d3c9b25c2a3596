#include "nn/dense.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {

namespace {

Index count_parameters(const std::vector<Index>& widths) {
  Index count = 0;
  for (std::size_t i = 1; i < widths.size(); ++i) count += widths[i] * (widths[i - 1] + 1);
  return count;
}

}  // namespace

DenseNetwork::DenseNetwork(const std::vector<Index>& widths)
    : SecondOrderNetwork({.parameters = count_parameters(widths),
                          .outputs = widths.back(),
                          .features = widths[widths.size() - 2],
                          .points = kMaxPoints}) {
  for (std::size_t i = 1; i < widths.size(); ++i) {
    layers_.push_back({widths[i - 1], widths[i], layers_.empty() ? 0 : layers_.back().end()});
  }
}

void DenseNetwork::initialize(std::span<float> parameters, const RandomKey& key) const {
  std::fill(parameters.begin(), parameters.end(), 0.0F);
  if (layers_.size() == 1) return;
  Random random(key);
  for (const Layer& layer : layers_) {
    const double deviation = 1 / std::sqrt(layer.inputs);
    for (float& weight : parameters.subspan(layer.offset, layer.outputs * layer.inputs)) {
      weight = static_cast<float>(deviation * random.normal());
    }
  }
}

}  // namespace nestgrad
