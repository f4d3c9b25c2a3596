#pragma once

#include <functional>
#include <memory>

#include "nestgrad/core/vector.h"
#include "solvers/method.h"

namespace nestgrad {

/// A variable that the solver does not have is empty.
template <class T>
struct Answer {
  ConstView<T> x;
  ConstView<T> y = empty_view<T>();
  /// The estimate of a compositional problem's inner function, unless it has blocks.
  ConstView<T> z = empty_view<T>();
};

template <class T>
class LazyRows;

template <class T>
class Solver : public Method {
 public:
  /// Views that stay valid, and follow the steps, for as long as the solver lives. A lazy x catches
  /// up only at this call.
  virtual Answer<T> answer() const = 0;
  /// Null unless x is updated lazily.
  virtual LazyRows<T>* lazy_x() { return nullptr; }
  /// The weight, in a sampled output, of the iterate after so many steps.
  virtual double sampling_weight(Index steps) const { return steps > 0 ? 1 : 0; }
};

/// A solver whose options have been read, waiting for its problem, which must outlive it.
template <class T, template <class> class Problem>
using SolverFactory = std::function<std::unique_ptr<Solver<T>>(Problem<T>&)>;

/// The factory of a `Made<T>`, which is constructed from the problem and these options.
template <template <class> class Made, class T, template <class> class Problem, class Settled>
SolverFactory<T, Problem> factory_of(const Settled& options) {
  return [=](Problem<T>& problem) { return std::make_unique<Made<T>>(problem, options); };
}

}  // namespace nestgrad
