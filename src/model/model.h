#pragma once

#include <memory>
#include <vector>

#include "model/batch_loader.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// A model that treats each row on its own: parameters, and batch norm's statistics at them.
struct FrozenModel {
  std::vector<float> parameters;
  std::vector<float> statistics = {};

  InputBatch sees(Rows rows) const { return InputBatch(rows).with({.fixed = statistics.data()}); }
};

/// A network on the rows of data sets.
class Model {
 public:
  /// The schema must outlive it.
  Model(std::unique_ptr<Network> network, const Schema& schema, const Augmentation& augmentation)
      : network_(std::move(network)), loader_(schema, augmentation, block_rows()) {}

  Index parameter_count() const { return network_->sizes().parameters; }
  Index outputs() const { return network_->sizes().outputs; }
  Index statistic_count() const { return network_->sizes().statistics; }
  Index block_rows() const { return network_->sizes().block_rows; }
  /// Batch norm ties this many rows together, so a minibatch may be split only between such chunks.
  Index chunk() const { return statistic_count() > 0 ? network_->sizes().norm_rows : 1; }

  void initialize(View<float> parameters, const RandomKey& key) const;

  /// Takes a block through the network, at no more points than it takes in a pass.
  void forward(const Dataset& data, const InputBatch& block, Network::Points points) {
    network_->forward(loader_.inputs(data, block), points, block.normalization);
  }
  Network& network() { return *network_; }

  /// The statistics are the means of those that training would find on these rows, a chunk at a
  /// time. So they fit an average of iterates too, and training keeps none.
  FrozenModel freeze(const ConstView<float>& point, const Dataset& data, Rows rows);
  /// On enough rows drawn from a population.
  FrozenModel freeze(const ConstView<float>& point, const Dataset& data, const Population& rows);
  /// How many that is: none without batch norm.
  Index calibration_rows() const;

  /// `outputs()` values for each row.
  std::vector<float> apply(const Dataset& data, const InputBatch& sample, const float* point);
  std::vector<float> apply(const Dataset& data, Rows rows, const FrozenModel& model);
  std::vector<float> apply(const Dataset& data, const FrozenModel& model);

 protected:
  std::unique_ptr<Network> network_;
  BatchLoader loader_;
};

}  // namespace nestgrad
