#pragma once

#include <memory>

#include "nestgrad/nn/network.h"
#include "nn/architecture.h"

namespace nestgrad {

/// The base class of the networks that are described by an Architecture, such as the convolutional
/// ones. They evaluate one point of parameters in each pass.
class LayeredNetwork : public Network {
 public:
  LayeredNetwork(Architecture architecture, Index block_rows)
      : Network({.parameters = architecture.parameter_count(),
                 .outputs = architecture.output().size(),
                 .features = architecture.layers().back().in.size(),
                 .statistics = architecture.statistic_count(),
                 .block_rows = block_rows,
                 .whole_blocks = true}),
        architecture_(std::move(architecture)) {}

  void initialize(std::span<float> parameters, const RandomKey& key) const override {
    architecture_.initialize(parameters, key);
  }

 protected:
  const Architecture architecture_;
};

/// Makes the fast implementation.
std::unique_ptr<Network> make_tuned_layers(const Architecture& architecture, Index block_rows);
/// Makes a simple implementation, with plain loops in double precision, against which the fast one
/// is tested.
std::unique_ptr<Network> make_reference_layers(const Architecture& architecture, Index block_rows);

}  // namespace nestgrad
