#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The numbers of one move of Adam; see Descent.
struct AdamMove {
  float mean_rate;
  float square_rate;
  float step;
  float epsilon;
};

/// Keeps copies of vectors on a device such as a GPU, and computes with them. A copy is known by
/// the address of its vector on the host. DeviceVectors decides which copies exist.
class DeviceBackend {
 public:
  struct Term {
    float factor;
    const float* vector;
  };
  /// Returns every rank's message, in rank order. It is collective.
  using AllGather = std::function<std::vector<std::string>(const std::string&)>;

  virtual ~DeviceBackend() = default;

  /// Makes a copy, which is left uninitialized unless it `has_values`.
  virtual void create(const float* vector, Index size, bool has_values) = 0;
  /// Removes a copy, after writing it to the host if it `has_changed`.
  virtual void remove(const float* vector, bool has_changed) = 0;
  virtual void download(const float* vector) = 0;
  virtual void upload(const float* vector) = 0;

  /// Sets `target` to the sum of the terms. No two terms have the same vector, and only the first
  /// may have the target's.
  virtual void combine(const float* target, std::span<const Term> terms) = 0;
  virtual float squared_norm(const float* vector) = 0;
  virtual void move_by_adam(const float* x, const float* mean, const float* square,
                            const float* gradient, const AdamMove& move) = 0;
  /// Cuts the copy into rows as long as `sketch`, and adds `signs[r]` times row r to `sketch`,
  /// which is on the host.
  virtual void add_sketch(const float* vector, std::span<const float> signs,
                          std::span<float> sketch) = 0;

  /// Collective. Returns whether the devices of these ranks can add vectors among themselves.
  virtual bool connect(int rank, int ranks, const AllGather& all_gather) = 0;
  /// Collective, once connected. Sums a copy over the ranks.
  virtual void all_reduce(const float* vector) = 0;
};

}  // namespace nestgrad
