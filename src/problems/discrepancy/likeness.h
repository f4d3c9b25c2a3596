// Estimates how much a row resembles the target. In every matrix here, a column is one row of data.
#pragma once

#include <Eigen/Core>
#include <unordered_map>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Replaces each feature by its rank in a sample, from -1/2 to 1/2, so that neither units nor
/// outliers matter. Beyond 128 features, several are added into one, with random signs.
class RankScale {
 public:
  explicit RankScale(const Eigen::MatrixXf& sample);
  Eigen::MatrixXf operator()(const Eigen::MatrixXf& rows) const;

 private:
  /// Each column holds one feature's values in ascending order.
  Eigen::MatrixXf sorted_;
};

/// The mean and the covariance of some rows, by which other rows' distances are measured.
class Ellipsoid {
 public:
  /// `ridge` is added to the diagonal of the covariance.
  Ellipsoid(const Eigen::MatrixXf& rows, const Eigen::VectorXf& ridge);

  /// Returns the rows in coordinates in which the mean is 0 and the covariance is the identity.
  Eigen::MatrixXf whiten(const Eigen::MatrixXf& rows) const;
  /// For each row, returns k / (n - k), where k of the n fitted rows are copies of it. A fit
  /// without them would move the mean away from the row by this multiple of their distance.
  Eigen::ArrayXf influence(const Eigen::MatrixXf& rows) const;
  /// Returns each row's squared Mahalanobis distance in a fit without its own copies.
  Eigen::ArrayXf distances(const Eigen::MatrixXf& rows) const;

 private:
  Eigen::VectorXf mean_;
  Eigen::MatrixXf factor_;
  float count_;
  /// The number of fitted rows with each hash.
  std::unordered_map<std::size_t, float> copies_;
};

/// A model of the target's density over the source's, up to a factor: sigmoid(b . scores + b0). It
/// levels off on the side of the target, as the true ratio does if a part of the source is useless.
///
/// A few hundred target rows cannot fit a coefficient for each feature. So a row is reduced to six
/// scores, such as its distances from each sample, and only their coefficients are fitted, by
/// maximum likelihood. A row's scores leave out that row and its copies. All rows are in a
/// RankScale.
class Likeness {
 public:
  /// The source must be in random order. Each sample needs at least five rows.
  Likeness(const Eigen::MatrixXf& source, const Eigen::MatrixXf& target);

  /// Returns the ratio of the densities, whose mean over the source is 1.
  Eigen::ArrayXd ratios(const Eigen::MatrixXf& rows) const;

 private:
  /// Returns each row's standardized scores, and then a 1.
  Eigen::MatrixXd scores(const Eigen::MatrixXf& rows) const;

  Eigen::VectorXf mean_;
  Eigen::VectorXf variances_;
  Ellipsoid of_source_;
  Ellipsoid of_target_;
  /// The source's ellipsoid with a large ridge, in which the target's mean is compared.
  Ellipsoid rounded_;
  Eigen::VectorXf shift_of_target_;
  Eigen::MatrixXf source_neighbours_;
  Eigen::MatrixXf target_neighbours_;
  Eigen::ArrayXd score_means_;
  Eigen::ArrayXd score_scales_;
  Eigen::VectorXd coefficients_;
  double mean_of_source_ = 1;
};

}  // namespace nestgrad
