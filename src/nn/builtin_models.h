#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/options.h"
#include "nn/architecture.h"
#include "nn/network.h"

namespace nestgrad {

struct ModelOptions {
  static constexpr Index kMostNormRows = 4096;

  std::string kind = "linear";
  std::vector<Index> hidden = {256};
  std::string kernels = "tuned";
  Index norm_rows = 16;
  /// Not an option: whether even a linear model has a body, which maps to the last hidden width.
  bool needs_body = false;
  /// From run.threads.
  Index threads = 1;

  void declare(Options& option);
  /// Whether it takes images only.
  bool convolutional() const;
  /// Only a convolutional model uses several, and no more than this process has cores.
  Index usable_threads() const;
  /// The examples in one thread's pass through these layers.
  Index block_rows(const Architecture& net) const;
};

struct ModelInfo {
  std::string name;
  std::string summary;
  /// Adds every layer but the last, which is always dense.
  void (*add_body)(Architecture&, const ModelOptions&);
  bool convolutional = true;
};

std::vector<ModelInfo> all_models();

/// The layers below the last. `shape` is that of one example. Throws an InputError if the model
/// cannot take it.
Architecture body_of(const ModelOptions& options, const std::vector<Index>& shape);

std::unique_ptr<Network> make_network(const ModelOptions& options, const std::vector<Index>& shape,
                                      Index outputs);
/// The same without its last layer, whose parameters come last. Its outputs are the features.
std::unique_ptr<Network> make_body(const ModelOptions& options, const std::vector<Index>& shape);

}  // namespace nestgrad
