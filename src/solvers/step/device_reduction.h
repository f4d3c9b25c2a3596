#pragma once

#include <optional>
#include <span>

#include "distributed/collective.h"
#include "math/device_vectors.h"

namespace nestgrad {

/// Sums messages over the ranks when parts of them are on a device. Those parts go from device to
/// device if the back end can do that, and are otherwise staged through the host.
class DeviceReduction {
 public:
  /// Collective.
  void sum(Collective& collective, DeviceVectors& device, std::span<float> message);

 private:
  std::optional<bool> is_connected_;
};

}  // namespace nestgrad
