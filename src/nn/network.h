#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/options.h"
#include "nestgrad/core/random.h"
#include "nn/matrix.h"

namespace nestgrad {

/// A network as a function of flat parameters, which it does not own. One pass takes a block of
/// examples through it at several points, which share what work they can.
class Network {
 public:
  static constexpr Index kBlockRows = 128;
  static constexpr Index kMaxPoints = 4;
  using Points = std::span<const float* const>;

  virtual ~Network() = default;

  virtual Index parameter_count() const = 0;
  virtual void initialize(std::span<float> parameters, const RandomKey& key) const = 0;

  /// `inputs` has a row for each example. It and the points must stay valid until `backward`.
  virtual void forward(ConstMatrix inputs, Points points) = 0;
  /// A padded row for each output, and a column for each example.
  virtual Matrix outputs(Index point) = 0;
  /// Adds, over the points, the gradient of the loss whose derivatives have replaced the outputs.
  virtual void backward(float* gradient) = 0;

  /// The same in forward mode. Each point is followed by a direction, whose outputs are the
  /// derivatives along it. The backward pass adds the derivative of the gradient along it: Hv.
  virtual void forward_along(ConstMatrix inputs, Points pairs) = 0;
  virtual void backward_along(float* product) = 0;
};

struct ModelOptions {
  std::string kind = "linear";
  std::vector<Index> hidden = {256};
  std::string kernels = "tuned";

  void declare(Options& option);
};

struct ModelInfo {
  std::string name;
  std::string summary;
};

std::vector<ModelInfo> all_models();

/// `input_shape` is that of one example.
std::unique_ptr<Network> make_network(const ModelOptions& options,
                                      const std::vector<Index>& input_shape, Index outputs);

}  // namespace nestgrad
