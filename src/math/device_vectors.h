#pragma once

#include <map>
#include <memory>

#include "math/device_backend.h"

namespace nestgrad {

/// Tracks which of a solver's vectors are on a model's device, so that a step need not copy them.
///
/// Every vector has its place on the host. A network that works on a device calls `read` or `write`
/// for its parameters and gradients, which makes a copy there. An operation that has such an
/// operand runs on the device too, and so brings its other operands there. It runs on the host for
/// the entries around a copy, such as the two scalars that follow the model in the x of `auc`.
///
/// Copies exist only inside a DeviceScope. There, a vector that may have one must be used only
/// through `wide`, `norm` and this class, or after `bring_to_host`.
class DeviceVectors {
 public:
  using Term = DeviceBackend::Term;

  /// Makes `backend` the device of this thread, for as long as something else owns it.
  static void use(const std::shared_ptr<DeviceBackend>& backend);
  /// Returns null unless this thread has a device, and is inside a DeviceScope.
  static DeviceVectors* active() { return active_; }

  explicit DeviceVectors(std::shared_ptr<DeviceBackend> backend) : backend_(std::move(backend)) {}

  void read(const float* vector, Index size) { require(vector, size, true); }
  void write(const float* vector, Index size) { require(vector, size, true).has_changed = true; }
  /// Whether some part of `values` has a copy.
  bool holds(std::span<const float> values) const;
  /// Writes back and removes the copies that overlap `values`.
  void bring_to_host(std::span<const float> values);
  void bring_all_to_host();

  /// Sets `target` to the sum of the terms, each of which is as long as it.
  void combine(std::span<float> target, std::span<const Term> terms);
  float squared_norm(std::span<const float> values);
  /// Calls `on_host(first, count)` for the entries that it does not move itself.
  void move_by_adam(std::span<float> x, float* mean, float* square, const float* gradient,
                    const AdamMove& move, const std::function<void(Index, Index)>& on_host);
  /// Returns the parts of `values` that have copies, in order, and takes them to be changed.
  std::vector<std::span<float>> write_parts(std::span<float> values);

  DeviceBackend& backend() { return *backend_; }

 private:
  friend class DeviceScope;
  struct Copy {
    Index size;
    bool has_changed = false;
  };
  using Copies = std::map<const float*, Copy>;
  using Piece = std::function<void(Index first, Index count)>;

  /// Returns the first copy that ends after `address`.
  Copies::const_iterator first_after(const float* address) const;
  Copy& require(const float* vector, Index size, bool has_values);
  /// Cuts [0, size) into the pieces in which some operand has a copy, and those between them.
  void for_each_piece(std::span<const float* const> operands, Index size, const Piece& on_host,
                      const Piece& on_device);

  static inline thread_local DeviceVectors* active_ = nullptr;
  std::shared_ptr<DeviceBackend> backend_;
  Copies copies_;
};

/// Lets vectors stay on the device until the outermost scope ends. The vectors that are used in a
/// scope must outlive it, or be passed to `bring_to_host` before they end.
class DeviceScope {
 public:
  DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  /// It throws if the vectors cannot be written back, since the host would go on with stale ones.
  ~DeviceScope() noexcept(false);

 private:
  std::unique_ptr<DeviceVectors> own_;
};

/// Makes `values` current on the host, where they may then be used in any way.
inline void bring_to_host(std::span<const float> values) {
  if (DeviceVectors* device = DeviceVectors::active()) device->bring_to_host(values);
}
inline void bring_to_host(std::span<const double> /*values*/) {}

}  // namespace nestgrad
