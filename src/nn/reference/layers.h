#pragma once

#include <functional>
#include <vector>

#include "nestgrad/nn/network.h"
#include "nn/architecture.h"

namespace nestgrad {

/// The result of a forward pass through the reference layers, which follow their definitions in
/// plain loops and double precision. They exist to check the fast layers in cpu/.
struct ReferencePass {
  /// The values of a block, one example after another.
  using Values = std::vector<double>;

  Values outputs;
  /// Takes the derivatives with respect to the outputs, adds to the gradient, and returns the
  /// derivatives with respect to the inputs.
  std::function<Values(Values deltas, double* gradient)> backward;
};

/// Runs `inputs` forward through `layers`. The layers and the parameters must outlive the result.
ReferencePass reference_pass(const std::vector<LayerPlan>& layers, ReferencePass::Values inputs,
                             const double* parameters, const Normalization& normalization);

}  // namespace nestgrad
