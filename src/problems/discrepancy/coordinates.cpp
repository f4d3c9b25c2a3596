#include "problems/discrepancy/coordinates.h"

#include "base/interruption.h"
#include "model/gather.h"
#include "nestgrad/nn/buffer.h"

namespace nestgrad {
namespace {

/// Returns each feature's shift, and then each feature's scale.
Pages<double> standard_scaling(const Data& data, std::span<const double> source_weights) {
  const Index width = data.train.width();
  // Sums about one of the rows lose no digits to a large mean.
  const Eigen::ArrayXd origin =
      stored_features(data.validation, std::array<Index, 1>{}).cast<double>();
  Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(width), square = mean, beyond_flags = mean, row = mean;
  for (const Dataset* set : {&data.train, &data.validation}) {
    set->for_each_row([&](const Dataset& block, Index in_block, Index number) {
      interruption_point();
      const double weight = (set == &data.train ? source_weights[number] : 1.0 / set->rows) / 2;
      for (Index i = 0; i < width; ++i) row[i] = block.at(in_block, i, width);
      mean += weight * (row - origin);
      square += weight * (row - origin).square();
      beyond_flags += weight * (row * (1 - row)).abs();
    });
  }
  Eigen::ArrayXd variance = square - mean.square();
  if (data.schema.shape.size() > 1) {
    variance.setConstant(variance.mean());
  } else {
    variance = (beyond_flags > 0).select(variance, 1);
  }
  Pages<double> scaling(2 * width);
  Eigen::ArrayXd::Map(scaling.data(), 2 * width) << origin + mean,
      (variance > 1e-60).select(variance.rsqrt(), 1);
  return scaling;
}

}  // namespace

Coordinates Coordinates::standard(const Data& data, std::span<const double> source_weights) {
  const std::span<const double> scaling = data.statistics.once(
      "standard_scaling", [&] { return standard_scaling(data, source_weights); });
  const auto middle = scaling.begin() + data.train.width();
  return {{scaling.begin(), middle}, {middle, scaling.end()}, true};
}

Eigen::MatrixXf Coordinates::operator()(const Eigen::MatrixXf& rows) const {
  Eigen::MatrixXf result = Eigen::MatrixXf::Ones(width(), rows.cols());
  result.topRows(features()) =
      (rows.array().colwise() - Eigen::ArrayXf::Map(shift.data(), features())).colwise() *
      Eigen::ArrayXf::Map(scale.data(), features());
  return result;
}

Eigen::MatrixXf stored_features(const Dataset& set, std::span<const Index> rows) {
  const Index width = set.width();
  const std::vector<float> zeros(width, 0), ones(width, 1);
  const Buffer buffer(std::ssize(rows), width);
  const Matrix out = buffer.left(width);
  gather_from(set, rows.data(), {zeros.data(), ones.data()}, out);
  return Eigen::MatrixXf::Map(out.data, width, out.rows, Eigen::OuterStride<>(out.stride));
}

}  // namespace nestgrad
