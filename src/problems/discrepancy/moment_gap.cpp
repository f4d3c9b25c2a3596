#include "problems/discrepancy/moment_gap.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/interruption.h"
#include "nestgrad/core/random.h"

namespace nestgrad {
namespace {

/// Finds the extreme eigenvalue of the symmetric matrix M by which `times` multiplies.
MomentGap::Extreme lanczos(Index width, double tolerance,
                           const std::function<Vector<double>(const Vector<double>&)>& times) {
  const Index most = std::min<Index>(width, 300);
  Random random({});
  Vector<double> next = Vector<double>::NullaryExpr(width, [&] { return random.normal(); });
  // Lanczos' method builds a tridiagonal matrix, whose extreme eigenvalues approach those of M.
  Vector<double> diagonal(most), off_diagonal(most);
  std::vector<Vector<double>> basis;
  for (Index k = 0;; ++k) {
    next = times(basis.emplace_back(next.normalized()));
    diagonal[k] = next.dot(basis[k]);
    // Orthogonalizing twice removes the rounding error that the first pass leaves.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector<double>& earlier : basis) next -= next.dot(earlier) * earlier;
    }
    off_diagonal[k] = next.norm();

    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> small;
    const double unit =
        std::max({diagonal.head(k + 1).norm(), off_diagonal.head(k + 1).norm(), 1e-300});
    small.computeFromTridiagonal(diagonal.head(k + 1) / unit, off_diagonal.head(k) / unit);
    const Index top = -small.eigenvalues()[0] > small.eigenvalues()[k] ? 0 : k;
    const double size = unit * std::abs(small.eigenvalues()[top]);
    if (k + 1 < most && off_diagonal[k] * std::abs(small.eigenvectors()(k, top)) > tolerance * size)
      continue;

    Vector<double> direction = Vector<double>::Zero(width);
    for (Index i = 0; i <= k; ++i) direction += small.eigenvectors()(i, top) * basis[i];
    return {size, direction, small.eigenvalues()[top] < 0 ? -1.0 : 1.0};
  }
}

double variance_of_entries(const Eigen::ArrayXd& values) {
  return (values - values.mean()).square().mean();
}

}  // namespace

template <class Visit>
void MomentGap::for_each_row(const Dataset& set, const Visit& visit) const {
  const Index width = set.width();
  const Eigen::ArrayXd shift = Eigen::ArrayXf::Map(coordinates_.shift.data(), width).cast<double>();
  const Eigen::ArrayXd scale = Eigen::ArrayXf::Map(coordinates_.scale.data(), width).cast<double>();
  Vector<double> row = Vector<double>::Ones(coordinates_.width());
  set.for_each_block([&](const Dataset& block, Index first) {
    for (Index i = 0; i < block.rows; ++i) {
      interruption_point();
      if (&set == &data_.validation && !std::ranges::binary_search(targets_, first + i)) continue;
      if (block.bytes.empty()) {
        std::copy_n(&block.numbers[i * width], width, row.data());
      } else {
        std::copy_n(&block.bytes[i * width], width, row.data());
      }
      row.head(width) = (row.head(width).array() - shift) * scale;
      visit(first + i, row);
    }
  });
}

Vector<double> MomentGap::times(const Vector<double>& x, const Vector<double>& u) const {
  Vector<double> product = Vector<double>::Zero(u.size());
  for_each_row(data_.train,
               [&](Index i, const Vector<double>& s) { product += x[i] * s.dot(u) * s; });
  for_each_row(data_.validation, [&](Index, const Vector<double>& t) {
    product -= t.dot(u) / std::ssize(targets_) * t;
  });
  return product;
}

MomentGap::Extreme MomentGap::extreme(const Vector<double>& x) const {
  return lanczos(coordinates_.width(), 1e-8, [&](const Vector<double>& u) { return times(x, u); });
}

Eigen::ArrayXd MomentGap::squares_along(const Vector<double>& u, const Dataset& set,
                                        std::span<const Index> rows) const {
  Eigen::ArrayXd all(set.rows);
  for_each_row(set, [&](Index i, const Vector<double>& row) { all[i] = std::pow(row.dot(u), 2); });
  return all(rows);
}

double MomentGap::noise_along(const Vector<double>& u,
                              const std::vector<Index>& source_rows) const {
  return std::sqrt(variance_of_entries(squares_along(u, data_.train, source_rows)) +
                   variance_of_entries(squares_along(u, data_.validation, targets_)));
}

double MomentGap::variance_of_difference(const Extreme& first, const Extreme& second) const {
  const auto terms = [&](const Extreme& extreme) -> Eigen::ArrayXd {
    return extreme.sign * squares_along(extreme.direction, data_.validation, targets_);
  };
  return variance_of_entries(terms(first) - terms(second)) / (std::ssize(targets_) - 1);
}

MomentGap::Chance MomentGap::by_chance(const Vector<double>& x) const {
  constexpr Index kTrials = 40, kPoolRows = 4096, kMostRows = 400, kSourceTimes = 4;
  // The pool is a systematic sample of both sets, each in proportion to its effective rows.
  const double sources = 1 / x.squaredNorm(), targets = std::ssize(targets_);
  const double rate = kPoolRows / (sources + targets);
  std::vector<Index> of_source, of_target;
  double due = 0.5;
  for (Index row = 0; row < x.size(); ++row) {
    for (due += rate * sources * x[row]; due >= 1; --due) of_source.push_back(row);
  }
  for (const Index row : targets_) {
    for (due += rate; due >= 1; --due) of_target.push_back(row);
  }
  Eigen::MatrixXf pool(coordinates_.width(), of_source.size() + of_target.size());
  pool << coordinates_(stored_features(data_.train, of_source)),
      coordinates_(stored_features(data_.validation, of_target));

  // A trial compares two samples of the pool. Its result is scaled to the true numbers of rows.
  const Index rows = std::min<Index>(std::llround(std::min(sources, targets)), kMostRows);
  const double factor =
      std::sqrt((1 / targets + 1 / sources) / (1.0 / rows + 1.0 / (kSourceTimes * rows)));
  Vector<float> signs =
      Vector<float>::Constant((1 + kSourceTimes) * rows, 1.0F / (kSourceTimes * rows));
  signs.head(rows).setConstant(-1.0F / rows);
  Random random(RandomKey().child("chance"));
  Eigen::MatrixXf drawn(pool.rows(), signs.size());
  Eigen::ArrayXd sizes(kTrials);
  for (double& size : sizes) {
    interruption_point();
    for (auto row : drawn.colwise()) row = pool.col(random.below(pool.cols()));
    size = factor * lanczos(pool.rows(), 0.02, [&](const Vector<double>& u) -> Vector<double> {
                      const Vector<float> along = drawn.transpose() * u.cast<float>();
                      return (drawn * along.cwiseProduct(signs)).cast<double>();
                    }).size;
  }
  return {std::sqrt(sizes.square().mean()), sizes.maxCoeff()};
}

}  // namespace nestgrad
