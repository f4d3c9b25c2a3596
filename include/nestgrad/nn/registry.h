#pragma once

// The registry of models. This header is not part of nestgrad/nestgrad.h, so that its short names,
// such as Matrix, reach only the programs that ask for them.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nestgrad/nn/buffer.h"
#include "nestgrad/nn/network.h"

namespace nestgrad {

/// One column of a table, as it reaches a model that has the trait `embeds_columns`.
struct ColumnSpec {
  /// For a categorical column, the number of its categories. A cell then holds its category's
  /// number, counted from 1, or 0 for any other category. For a numeric column it is 0.
  Index categories = 0;
  /// For a numeric column, at least one quantile of its scaled values, in strictly rising order.
  std::vector<float> quantiles = {};
  /// For each bin between two quantiles, the mean share of that bin that lies below a value.
  std::vector<float> bin_means = {};
};

/// What a run asks of a model's factory.
struct ModelSpec {
  /// The shape of one example: {features}, {height, width} or {height, width, channels}.
  std::vector<Index> input_shape;
  /// The number of logits: one for each class, or a single one for a ranking.
  Index outputs = 0;
  /// The value of `model.hidden`, for a model that has the trait `uses_hidden`.
  std::vector<Index> hidden = {};
  /// The value of `model.norm_rows`, for a model that has the trait `has_batch_statistics`.
  Index norm_rows = 0;
  /// The threads to use. It is 1 unless the model has the trait `uses_threads`.
  Index threads = 1;
  /// Whether each row of the inputs is packed, as the number of its entries and then the column and
  /// the value of each. It is false unless the model has the trait `takes_sparse_rows`.
  bool sparse_rows = false;
  /// Whether `model.kernels` asks for the slow implementation that checks the fast one.
  bool reference_kernels = false;
  /// Whether the problem learns features, so that even a linear model needs a layer below its last.
  bool needs_body = false;
  /// An entry for each value of an example, for a model that has the trait `embeds_columns`.
  std::vector<ColumnSpec> columns = {};

  /// The number of values in one example.
  Index input_size() const;
};

/// All that nestgrad knows of a model before it makes one. Data loading, the defaults and the
/// result file go by these traits, and never by the model's name.
struct ModelTraits {
  /// The defaults for step sizes, batch sizes and the length of a run follow from this.
  enum class Depth {
    /// The outputs are linear in the parameters, so the losses are convex and bear long steps.
    kLinear,
    /// A step is cheap, and plain SGD trains the model at a rate that is found from the curvature.
    kShallow,
    /// A step is costly, so runs are shorter and evaluate less often, and they train with Adam.
    kDeep,
  };

  Depth depth = Depth::kShallow;
  /// Flat rows are refused, and images are standardised by channel and not by pixel.
  bool needs_images = false;
  /// Wide sparse data reaches the network in packed rows; see ModelSpec::sparse_rows.
  bool takes_sparse_rows = false;
  /// The model reads ModelSpec::hidden, which the result file therefore records.
  bool uses_hidden = false;
  /// The model reads ModelSpec::threads.
  bool uses_threads = false;
  /// The network has batch norm, so that Network::Sizes::statistics is above 0.
  bool has_batch_statistics = false;
  /// The network is a SecondOrderNetwork, as the solver `fmbo` needs for `hyperclean`.
  bool has_curvature = false;
  /// The model has no kinks, such as a ReLU's, so `check` can test it by finite differences.
  bool smooth = false;
  /// A category reaches the network as one number, and a missing value as NaN; see
  /// ModelSpec::columns. Other models get one-hot features, and the mean for a missing value.
  bool embeds_columns = false;
};

/// One value of `model.kind`.
struct ModelKind {
  using Factory = std::function<std::unique_ptr<Network>(const ModelSpec&)>;

  /// Letters, digits, '-' and '_'. Checkpoints and results store it.
  std::string name;
  /// A line for `nestgrad list`.
  std::string summary;
  ModelTraits traits;
  /// Makes the network. It may be called many times, and may throw an InputError to refuse a spec.
  Factory make;
  /// Optional: makes the network without its last layer, whose outputs are then the features. Its
  /// parameters are the leading ones of the whole network. `hyperrep` and `predict --features` need
  /// it.
  Factory make_body = {};
  /// Optional: estimates the bytes that `make` would allocate, so that a network that cannot fit in
  /// memory is refused with a message.
  std::function<double(const ModelSpec&)> working_bytes = {};
};

/// Adds a model to every problem that trains one. Call it on every rank before any run starts, also
/// in a program that resumes such a run or predicts from it. Throws an Error if the name is taken
/// or malformed, or if there is no factory.
void register_model(ModelKind kind);

}  // namespace nestgrad
