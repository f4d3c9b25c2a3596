#include "model/model.h"

namespace nestgrad {

void Model::initialize(View<float> parameters, const RandomKey& key) const {
  network_->initialize({parameters.data(), static_cast<std::size_t>(parameter_count())}, key);
}

FrozenModel Model::freeze(const ConstView<float>& point, const Dataset& data, Rows rows) {
  FrozenModel model{{point.begin(), point.end()}, std::vector<float>(statistic_count())};
  if (model.statistics.empty()) return model;
  // An incomplete last chunk is dropped, because it would count as much as a whole one.
  const Index chunks = std::max<Index>(1, std::ssize(rows) / chunk());
  rows = rows.first(std::min(std::ssize(rows), chunks * chunk()));
  InputBatch(rows)
      .with({.sums = model.statistics.data()})
      .for_each_block(block_rows(), [&](const InputBatch& block, Index /*first*/) {
        forward(data, block, std::array{point.data()});
      });
  for (float& sum : model.statistics) sum /= chunks;
  return model;
}

FrozenModel Model::freeze(const ConstView<float>& point, const Dataset& data,
                          const Population& rows) {
  std::vector<Index> drawn(std::min(calibration_rows(), std::max(4 * data.rows, chunk())));
  rows.draw(RandomKey().child("calibration"), 0, drawn);
  return freeze(point, data, drawn);
}

Index Model::calibration_rows() const {
  return statistic_count() > 0 ? std::max<Index>(1024, chunk()) : 0;
}

std::vector<float> Model::apply(const Dataset& data, const InputBatch& batch, const float* point) {
  std::vector<float> values(batch.size() * outputs());
  batch.for_each_block(block_rows(), [&](const InputBatch& block, Index first) {
    forward(data, block, {&point, 1});
    const Matrix out = network_->outputs(0);
    for (Index i = 0; i < out.columns; ++i) {
      for (Index c = 0; c < out.rows; ++c) values[(first + i) * out.rows + c] = out[c][i];
    }
  });
  return values;
}

std::vector<float> Model::apply(const Dataset& data, Rows rows, const FrozenModel& model) {
  std::vector<Index> filled(rows.begin(), rows.end());
  while (network_->sizes().whole_blocks && filled.size() % block_rows() != 0) {
    filled.push_back(filled.back());
  }
  std::vector<float> values = apply(data, model.batch_of(filled), model.parameters.data());
  values.resize(rows.size() * outputs());
  return values;
}

std::vector<float> Model::apply(const Dataset& data, const FrozenModel& model) {
  return apply(data, row_numbers(data.rows), model);
}

}  // namespace nestgrad
