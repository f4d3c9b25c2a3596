#pragma once

#include <memory>

#include "nn/architecture.h"
#include "nn/network.h"

namespace nestgrad {

/// A network that follows an architecture, at one point in a pass.
class LayeredNetwork : public Network {
 public:
  LayeredNetwork(Architecture architecture, Index block_rows)
      : Network({architecture.parameter_count(), architecture.output().size(),
                 architecture.layers().back().in.size(), architecture.statistic_count(), block_rows,
                 1, true}),
        architecture_(std::move(architecture)) {}

  void initialize(std::span<float> parameters, const RandomKey& key) const override {
    architecture_.initialize(parameters, key);
  }

 protected:
  const Architecture architecture_;
};

std::unique_ptr<Network> make_tuned_layers(const Architecture& architecture, Index block_rows);
/// Plain loops in double precision, to check the other.
std::unique_ptr<Network> make_reference_layers(const Architecture& architecture, Index block_rows);

}  // namespace nestgrad
