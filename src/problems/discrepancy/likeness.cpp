#include "problems/discrepancy/likeness.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/interruption.h"
#include "nestgrad/core/random.h"

namespace nestgrad {
namespace {

enum LikenessScore {
  kFromTarget,
  kFromSource,
  /// The distance from the source's mean, as if the features were independent.
  kFromSourceMean,
  kTowardTarget,
  kFromTargetNeighbours,
  kFromSourceNeighbours,
  kConstantScore,
  kScoreCount
};

// These were chosen on the adult, mammography, letter, satellite and spam tables, with 150 target
// rows. A ridge is a multiple of the features' variances.
constexpr float kSmallRidge = 0.03F, kLargeRidge = 0.3F, kLeastRankVariance = 0.02F;
constexpr Index kTargetNeighbours = 3, kSourceNeighbours = 10, kMostCandidates = 500;
constexpr double kCoefficientPenalty = 0.1;

/// Returns each row's mean squared distance from its `count` nearest candidates. Copies of the row
/// are skipped, so that it does not matter whether it is a candidate itself.
Eigen::ArrayXf neighbour_distances(const Eigen::MatrixXf& rows, const Eigen::MatrixXf& candidates,
                                   Index count) {
  constexpr float kRounding = 1e-4F;
  Eigen::MatrixXf distances = -2 * candidates.transpose() * rows;
  distances.colwise() += candidates.colwise().squaredNorm().transpose();
  distances.rowwise() += rows.colwise().squaredNorm();
  Eigen::ArrayXf means(rows.cols());
  for (Index i = 0; i < rows.cols(); ++i) {
    float* first = distances.col(i).data();
    float* end = std::remove_if(first, first + distances.rows(),
                                [](float distance) { return distance < kRounding; });
    const Index used = std::min<Index>(count, end - first);
    std::partial_sort(first, first + used, end);
    means[i] = used > 0 ? Eigen::ArrayXf::Map(first, used).mean() : 0;
  }
  return means;
}

std::size_t hash_of_row(const Eigen::MatrixXf& rows, Index i) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(rows.col(i).data()), sizeof(float) * rows.rows()});
}

/// Returns the share of the variance in a row's direction that is left without the row's copies, by
/// the formula of Sherman and Morrison.
Eigen::ArrayXf variance_left(const Eigen::ArrayXf& influence,
                             const Eigen::ArrayXf& squared_distance) {
  return (1 - influence * squared_distance).max(1e-4F);
}

Eigen::ArrayXd sigmoid_of(const Eigen::MatrixXd& scores, const Eigen::VectorXd& coefficients) {
  return 1 / (1 + (-(scores.transpose() * coefficients).array()).min(100.0).exp());
}

/// Maximizes the penalized likelihood of the target's rows by Fisher's scoring.
Eigen::VectorXd fit_coefficients(const Eigen::MatrixXd& source, const Eigen::MatrixXd& target) {
  const auto count = static_cast<double>(target.cols());
  const auto objective = [&](const Eigen::VectorXd& b) {
    return sigmoid_of(target, b).log().sum() - count * std::log(sigmoid_of(source, b).mean()) -
           kCoefficientPenalty / 2 * b.squaredNorm();
  };
  Eigen::VectorXd b = Eigen::VectorXd::Zero(source.rows());
  double value = objective(b);
  for (int iteration = 0; iteration < 50; ++iteration) {
    const Eigen::ArrayXd ratios = sigmoid_of(source, b);
    const Eigen::VectorXd weights = ratios / ratios.sum();
    // The gradient of log sigmoid(b . s) is (1 - sigmoid) s.
    Eigen::MatrixXd slopes = source * (1 - ratios).matrix().asDiagonal();
    const Eigen::VectorXd mean_slope = slopes * weights;
    slopes.colwise() -= mean_slope;
    Eigen::MatrixXd information = count * slopes * weights.asDiagonal() * slopes.transpose();
    information.diagonal().array() += kCoefficientPenalty;
    Eigen::VectorXd step = information.llt().solve(target * (1 - sigmoid_of(target, b)).matrix() -
                                                   count * mean_slope - kCoefficientPenalty * b);
    double next = objective(b + step);
    for (int halvings = 0; !(next > value) && halvings < 20; ++halvings)
      next = objective(b + (step /= 2));
    if (!(next > value + 1e-3)) break;
    b += step;
    value = next;
  }
  return b;
}

}  // namespace

RankScale::RankScale(const Eigen::MatrixXf& sample) : sorted_(sample.transpose()) {
  for (auto values : sorted_.colwise()) std::sort(values.begin(), values.end());
}

Eigen::MatrixXf RankScale::operator()(const Eigen::MatrixXf& rows) const {
  constexpr Index kMostFeatures = 128;
  Eigen::MatrixXf ranks = Eigen::MatrixXf::Zero(std::min(rows.rows(), kMostFeatures), rows.cols());
  Random random({});
  for (Index feature = 0; feature < rows.rows(); ++feature) {
    interruption_point();
    const float *begin = sorted_.col(feature).data(), *end = begin + sorted_.rows();
    const float unit = (random.below(2) == 0 ? 0.5F : -0.5F) / sorted_.rows();
    for (Index i = 0; i < rows.cols(); ++i) {
      const auto [first, last] = std::equal_range(begin, end, rows(feature, i));
      ranks(feature % kMostFeatures, i) += unit * ((first - begin) - (end - last));
    }
  }
  return ranks;
}

Ellipsoid::Ellipsoid(const Eigen::MatrixXf& rows, const Eigen::VectorXf& ridge)
    : mean_(rows.rowwise().mean()), count_(static_cast<float>(rows.cols())) {
  const Eigen::MatrixXf centred = rows.colwise() - mean_;
  Eigen::MatrixXf covariance = centred * centred.transpose() / count_;
  covariance.diagonal() += ridge;
  factor_ = covariance.llt().matrixL();
  for (Index i = 0; i < rows.cols(); ++i) ++copies_[hash_of_row(rows, i)];
}

Eigen::MatrixXf Ellipsoid::whiten(const Eigen::MatrixXf& rows) const {
  return factor_.triangularView<Eigen::Lower>().solve(rows.colwise() - mean_);
}

Eigen::ArrayXf Ellipsoid::influence(const Eigen::MatrixXf& rows) const {
  return Eigen::ArrayXf::NullaryExpr(rows.cols(), [&](Index i) {
    const auto found = copies_.find(hash_of_row(rows, i));
    return found == copies_.end() ? 0 : found->second / std::max(count_ - found->second, 1.0F);
  });
}

Eigen::ArrayXf Ellipsoid::distances(const Eigen::MatrixXf& rows) const {
  const Eigen::ArrayXf plain = whiten(rows).colwise().squaredNorm(), own = influence(rows);
  return (1 + own) * plain / variance_left(own, plain);
}

Likeness::Likeness(const Eigen::MatrixXf& source, const Eigen::MatrixXf& target)
    : mean_(source.rowwise().mean()),
      variances_(
          (source.colwise() - mean_).array().square().rowwise().mean().max(kLeastRankVariance)),
      of_source_(source, kSmallRidge * variances_),
      of_target_(target, kSmallRidge * variances_),
      rounded_(source, kLargeRidge * variances_),
      shift_of_target_(rounded_.whiten(target).rowwise().mean()),
      source_neighbours_(source.leftCols(std::min(source.cols(), kMostCandidates))),
      target_neighbours_(target.leftCols(std::min(target.cols(), kMostCandidates))),
      score_means_(Eigen::ArrayXd::Zero(kScoreCount)),
      score_scales_(Eigen::ArrayXd::Ones(kScoreCount)) {
  Eigen::MatrixXd of_source = scores(source);
  score_means_ = of_source.rowwise().mean();
  score_means_[kConstantScore] = 0;
  of_source.array().colwise() -= score_means_;
  const Eigen::ArrayXd deviations = of_source.array().square().rowwise().mean().sqrt();
  score_scales_ = (deviations > 1e-6).select(1 / deviations, 0);
  of_source.array().colwise() *= score_scales_;
  Eigen::MatrixXd of_target = scores(target);

  // Leaving a row out moves the target's fit away from that row. If the samples are alike, that can
  // make the rows far from the target look most like it, so a score with that sign is dropped.
  for (bool has_dropped = true; has_dropped;) {
    coefficients_ = fit_coefficients(of_source, of_target);
    has_dropped = false;
    for (const LikenessScore score : {kFromTarget, kTowardTarget, kFromTargetNeighbours}) {
      if ((score == kTowardTarget ? 1 : -1) * coefficients_[score] >= 0) continue;
      of_source.row(score).setZero();
      of_target.row(score).setZero();
      has_dropped = true;
    }
  }
  mean_of_source_ = sigmoid_of(of_source, coefficients_).mean();
}

Eigen::ArrayXd Likeness::ratios(const Eigen::MatrixXf& rows) const {
  return sigmoid_of(scores(rows), coefficients_) / mean_of_source_;
}

Eigen::MatrixXd Likeness::scores(const Eigen::MatrixXf& rows) const {
  interruption_point();
  const auto logarithm = [](const Eigen::ArrayXf& distances) {
    return (distances + 1e-3F).log().eval();
  };
  Eigen::ArrayXXf raw(kScoreCount, rows.cols());
  raw.row(kFromTarget) = logarithm(of_target_.distances(rows));
  raw.row(kFromSource) = logarithm(of_source_.distances(rows));
  raw.row(kFromSourceMean) =
      logarithm((rows.colwise() - mean_).cwiseAbs2().transpose() * variances_.cwiseInverse());
  raw.row(kFromTargetNeighbours) =
      logarithm(neighbour_distances(rows, target_neighbours_, kTargetNeighbours));
  raw.row(kFromSourceNeighbours) =
      logarithm(neighbour_distances(rows, source_neighbours_, kSourceNeighbours));
  raw.row(kConstantScore).setOnes();

  const Eigen::MatrixXf white = rounded_.whiten(rows);
  const Eigen::ArrayXf square = white.colwise().squaredNorm();
  const Eigen::ArrayXf along = white.transpose() * shift_of_target_;
  const Eigen::ArrayXf on_source = rounded_.influence(rows), on_target = of_target_.influence(rows);
  raw.row(kTowardTarget) = (along + on_target * (along - square) + on_source * square) /
                           variance_left(on_source, square);
  return (raw.cast<double>().colwise() - score_means_).colwise() * score_scales_;
}

}  // namespace nestgrad
