#pragma once

#include <functional>
#include <vector>

#include "nn/architecture.h"
#include "nn/network.h"

namespace nestgrad {

/// Layers by their definitions, in plain loops and double precision.
struct ReferencePass {
  /// A block's values, example after example.
  using Values = std::vector<double>;

  Values outputs;
  /// Given the derivatives in the outputs, adds to the gradient and returns those in the inputs.
  std::function<Values(Values deltas, double* gradient)> backward;
};

/// The layers and the parameters must outlive the pass.
ReferencePass reference_pass(const std::vector<LayerPlan>& layers, ReferencePass::Values inputs,
                             const double* parameters, const Normalization& normalization);

}  // namespace nestgrad
