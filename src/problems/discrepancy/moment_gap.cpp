#include "problems/discrepancy/moment_gap.h"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "base/interruption.h"
#include "nestgrad/core/random.h"

namespace nestgrad {

template <class Visit>
void MomentGap::for_each_row(const Dataset& set, const Visit& visit) const {
  const Index width = set.width();
  const Eigen::ArrayXd shift = Eigen::ArrayXf::Map(data_.schema.shift.data(), width).cast<double>();
  const Eigen::ArrayXd scale = Eigen::ArrayXf::Map(data_.schema.scale.data(), width).cast<double>();
  Vector<double> row(width);
  set.for_each_block([&](const Dataset& block, Index first) {
    for (Index i = 0; i < block.rows; ++i) {
      interruption_point();
      if (block.bytes.empty()) {
        std::copy_n(&block.numbers[i * width], width, row.data());
      } else {
        std::copy_n(&block.bytes[i * width], width, row.data());
      }
      visit(first + i, row = (row.array() - shift) * scale);
    }
  });
}

Vector<double> MomentGap::times(const Vector<double>& x, const Vector<double>& u) const {
  Vector<double> product = Vector<double>::Zero(u.size());
  for_each_row(data_.train,
               [&](Index i, const Vector<double>& s) { product += x[i] * s.dot(u) * s; });
  for_each_row(data_.validation, [&](Index, const Vector<double>& t) {
    product -= t.dot(u) / data_.validation.rows * t;
  });
  return product;
}

MomentGap::Extreme MomentGap::extreme(const Vector<double>& x) const {
  const Index width = data_.train.width(), most = std::min<Index>(width, 300);
  Random random({});
  Vector<double> next = Vector<double>::NullaryExpr(width, [&] { return random.normal(); });
  // Lanczos' method builds a tridiagonal matrix, whose extreme eigenvalues approach those of M.
  Vector<double> diagonal(most), off_diagonal(most);
  std::vector<Vector<double>> basis;
  for (Index k = 0;; ++k) {
    next = times(x, basis.emplace_back(next.normalized()));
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
    if (k + 1 < most && off_diagonal[k] * std::abs(small.eigenvectors()(k, top)) > 1e-8 * size)
      continue;

    Vector<double> direction = Vector<double>::Zero(width);
    for (Index i = 0; i <= k; ++i) direction += small.eigenvectors()(i, top) * basis[i];
    return {size, direction};
  }
}

double MomentGap::noise_along(const Vector<double>& u,
                              const std::vector<Index>& source_rows) const {
  const auto variance = [&](const Dataset& set, const std::vector<Index>& rows) {
    Eigen::ArrayXd all(set.rows);
    for_each_row(set,
                 [&](Index i, const Vector<double>& row) { all[i] = std::pow(row.dot(u), 2); });
    const Eigen::ArrayXd squares = all(rows);
    return (squares - squares.mean()).square().mean();
  };
  return std::sqrt(variance(data_.train, source_rows) +
                   variance(data_.validation, row_numbers(data_.validation.rows)));
}

}  // namespace nestgrad
