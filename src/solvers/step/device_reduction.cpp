#include "solvers/step/device_reduction.h"

#include <array>

namespace nestgrad {
namespace {

using Parts = std::vector<std::span<float>>;

/// Collective.
bool all_ranks_have_these(Collective& collective, const Parts& parts, const float* start) {
  double signature = 0;
  for (const std::span<float> part : parts) {
    signature += static_cast<double>(part.data() - start + std::ssize(part));
  }
  std::array<double, 2> extremes{signature, -signature};
  collective.max(extremes);
  return extremes[0] == -extremes[1];
}

/// Collective. Sums the entries of `message` that lie outside its `parts`, in one reduction.
void sum_the_rest(Collective& collective, std::span<float> message, const Parts& parts) {
  Parts gaps;
  float* next = message.data();
  for (const std::span<float> part : parts) {
    gaps.emplace_back(next, part.data());
    next = part.data() + part.size();
  }
  gaps.emplace_back(next, message.data() + message.size());
  std::vector<float> joined;
  for (const std::span<float> gap : gaps) joined.insert(joined.end(), gap.begin(), gap.end());
  collective.sum(joined);
  auto sums = joined.begin();
  for (const std::span<float> gap : gaps) {
    sums = std::ranges::copy_n(sums, std::ssize(gap), gap.begin()).in;
  }
}

}  // namespace

void DeviceReduction::sum(Collective& collective, DeviceVectors& device, std::span<float> message) {
  const Parts parts = device.write_parts(message);
  // A rank that got no rows has nothing on its device. It would make the update on the host, which
  // rounds differently, so all ranks then do that.
  if (!all_ranks_have_these(collective, parts, message.data())) {
    device.bring_all_to_host();
    return collective.sum(message);
  }
  DeviceBackend& backend = device.backend();
  if (!is_connected_) {
    is_connected_ =
        backend.connect(collective.rank(), collective.size(),
                        [&](const std::string& own) { return collective.all_gather(own); });
  }
  if (*is_connected_) {
    for (const std::span<float> part : parts) {
      const Watchdog::Wait wait(collective.watchdog());
      backend.all_reduce(part.data());
    }
    return sum_the_rest(collective, message, parts);
  }
  for (const std::span<float> part : parts) backend.download(part.data());
  collective.sum(message);
  for (const std::span<float> part : parts) backend.upload(part.data());
}

}  // namespace nestgrad
