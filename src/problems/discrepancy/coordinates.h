#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "data/data.h"

namespace nestgrad {

/// The coordinates in which the discrepancy is measured: (feature - shift) * scale, and then a
/// constant 1 if there is an intercept.
struct Coordinates {
  /// Returns the schema's scaling, without an intercept.
  static Coordinates of_schema(const Schema& schema) { return {schema.shift, schema.scale}; }
  /// Returns coordinates with an intercept, in which each feature has mean 0 and variance 1 in an
  /// even mix of the target and the weighted source. A feature of zeros and ones is not scaled,
  /// since a rare category would then outweigh all others. All pixels share one scale.
  static Coordinates standard(const Data& data, std::span<const double> source_weights);

  Index features() const { return std::ssize(shift); }
  Index width() const { return features() + (has_intercept ? 1 : 0); }
  /// Converts stored rows, which are the columns of the matrix.
  Eigen::MatrixXf operator()(const Eigen::MatrixXf& rows) const;

  std::vector<float> shift;
  std::vector<float> scale;
  bool has_intercept = false;
};

/// Returns the listed rows of a dense set, unscaled, as the columns of a matrix.
Eigen::MatrixXf stored_features(const Dataset& set, std::span<const Index> rows);

}  // namespace nestgrad
