#include "problems/mixture/gradient_matching.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/interruption.h"
#include "nestgrad/core/set.h"
#include "problems/mixture/gradient_sketches.h"

namespace nestgrad {
namespace {

using Eigen::MatrixXd;

/// Returns the dot products of the differences g_j - g_target of all replicates.
MatrixXd products_of_gaps(Eigen::MatrixXf sketches, Index sources) {
  const Index sets = sources + 1, replicates = sketches.cols() / sets;
  divide_by_deviations(sketches);
  Eigen::MatrixXf gaps(sketches.rows(), replicates * sources);
  for (Index r = 0; r < replicates; ++r) {
    gaps.middleCols(r * sources, sources) =
        sketches.middleCols(r * sets, sources).colwise() - sketches.col(r * sets + sources);
  }
  return (gaps.transpose() * gaps).cast<double>();
}

/// Returns the mean of the products between different replicates, each replicate with a random
/// weight, as in the Bayesian bootstrap.
MatrixXd resampled_mean(const MatrixXd& products, Index sources, Random& random) {
  Vector<double> weights(products.rows() / sources);
  for (double& weight : weights) weight = -std::log1p(-random.uniform());
  MatrixXd mean = MatrixXd::Zero(sources, sources);
  for (Index r = 0; r < weights.size(); ++r) {
    for (Index other = 0; other < weights.size(); ++other) {
      if (other == r) continue;
      mean += weights[r] * weights[other] *
              products.block(r * sources, other * sources, sources, sources);
    }
  }
  return mean / (std::pow(weights.sum(), 2) - weights.squaredNorm());
}

/// Minimizes x' Q x on the simplex by accelerated projected gradient steps, after raising the
/// curvature in every direction to at least `least_curvature`.
Vector<double> minimize_on_simplex(MatrixXd q, double least_curvature) {
  constexpr Index kSteps = 400;
  const Index size = q.rows();
  // On the simplex, only the part of Q that is orthogonal to (1, ..., 1) is curvature.
  const MatrixXd centring =
      MatrixXd::Identity(size, size).array() - 1.0 / static_cast<double>(size);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(centring * q * centring);
  const Vector<double> lift = (least_curvature - eigen.eigenvalues().array()).max(0);
  q += eigen.eigenvectors() * lift.asDiagonal() * eigen.eigenvectors().transpose();
  const double curvature = std::max(eigen.eigenvalues().maxCoeff(), least_curvature);

  const Set simplex = Set::simplex(size);
  Vector<double> x = Vector<double>::Constant(size, 1.0 / static_cast<double>(size)), old = x;
  for (Index t = 0; t < kSteps && curvature > 0; ++t) {
    const Vector<double> ahead =
        x + static_cast<double>(t) / static_cast<double>(t + 3) * (x - old);
    old = x;
    x = ahead - q * ahead / curvature;
    simplex.project(x);
  }
  return x;
}

}  // namespace

MatchedWeights match_gradients(Eigen::MatrixXf sketches, Index sources, double equal_share,
                               const RandomKey& key) {
  constexpr Index kResamplings = 200;
  const double equal = 1.0 / static_cast<double>(sources);
  MatchedWeights found{Vector<double>::Constant(sources, equal), Vector<double>::Zero(sources),
                       Vector<double>::Ones(sources)};
  if (sketches.cols() < 2 * (sources + 1)) return found;

  const MatrixXd products = products_of_gaps(std::move(sketches), sources);
  Random random(key);
  std::vector<MatrixXd> resampled;
  // The noise is that of the squared distance between two sources, for the pair where it is least.
  MatrixXd distances(sources * (sources - 1) / 2, kResamplings);
  for (Index k = 0; k < kResamplings; ++k) {
    interruption_point();
    const MatrixXd& q = resampled.emplace_back(resampled_mean(products, sources, random));
    for (Index i = 0, pair = 0; i < sources; ++i) {
      for (Index j = 0; j < i; ++j) distances(pair++, k) = (q(i, i) + q(j, j)) / 2 - q(i, j);
    }
  }
  const Vector<double> means = distances.rowwise().mean();
  const Vector<double> errors =
      (distances.colwise() - means).rowwise().norm() / std::sqrt(kResamplings);
  constexpr double kErrorsOfAClearDistance = 10;
  const double noise = sources > 1 ? kErrorsOfAClearDistance * errors.minCoeff() : 0;

  MatrixXd answers(sources, kResamplings);
  for (Index k = 0; k < kResamplings; ++k) {
    interruption_point();
    answers.col(k) =
        (1 - equal_share) * minimize_on_simplex(resampled[k], noise).array() + equal_share * equal;
  }
  found.values = answers.rowwise().mean();
  found.set_interval(answers);
  return found;
}

}  // namespace nestgrad
