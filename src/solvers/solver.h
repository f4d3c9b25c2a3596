#pragma once

#include <functional>
#include <memory>

#include "nestgrad/core/vector.h"
#include "solvers/method.h"

namespace nestgrad {

/// Views of a solver's variables. A variable that the solver does not have is empty.
template <class T>
struct Answer {
  ConstView<T> x;
  ConstView<T> y = empty_view<T>();
  /// The estimate of a compositional problem's inner function. It is empty if z has blocks, because
  /// those are spread over the ranks.
  ConstView<T> z = empty_view<T>();
};

template <class T>
class LazyRows;

/// A method that computes in the precision T, and whose variables can be read.
template <class T>
class Solver : public Method {
 public:
  /// The views stay valid for as long as the solver lives, and show the result of each later step.
  /// The exception is an x that is updated lazily, which only this call brings fully up to date.
  virtual Answer<T> answer() const = 0;
  /// Returns null unless x is updated lazily.
  virtual LazyRows<T>* lazy_x() { return nullptr; }
  /// The relative probability with which a sampled output picks the iterate after `steps` steps.
  virtual double sampling_weight(Index steps) const { return steps > 0 ? 1 : 0; }
};

/// Makes a solver, whose options have already been read, for a problem that must outlive it.
template <class T, template <class> class Problem>
using SolverFactory = std::function<std::unique_ptr<Solver<T>>(Problem<T>&)>;

}  // namespace nestgrad
