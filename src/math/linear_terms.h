#pragma once

#include <vector>

#include "math/device_backend.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Takes an Eigen expression apart into multiples of vectors, for a DeviceBackend. It compiles only
/// for sums, differences and scalar multiples.
class LinearTerms {
 public:
  template <class Expression>
  explicit LinearTerms(const Expression& expression) {
    add(1, expression);
  }

  std::vector<DeviceBackend::Term> terms;

 private:
  using Plus = Eigen::internal::scalar_sum_op<float, float>;
  using Minus = Eigen::internal::scalar_difference_op<float, float>;
  using Times = Eigen::internal::scalar_product_op<float, float>;

  template <class Stored>
  void add(float factor, const Stored& vector) {
    terms.push_back({factor, vector.data()});
  }
  template <class Left, class Right>
  void add(float factor, const Eigen::CwiseBinaryOp<Plus, Left, Right>& sum) {
    add(factor, sum.lhs());
    add(factor, sum.rhs());
  }
  template <class Left, class Right>
  void add(float factor, const Eigen::CwiseBinaryOp<Minus, Left, Right>& gap) {
    add(factor, gap.lhs());
    add(-factor, gap.rhs());
  }
  template <class Constant, class Right>
  void add(float factor, const Eigen::CwiseBinaryOp<Times, Constant, Right>& multiple) {
    add(factor * multiple.lhs().functor().m_other, multiple.rhs());
  }
};

}  // namespace nestgrad
