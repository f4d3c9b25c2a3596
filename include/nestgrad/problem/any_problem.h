#pragma once

#include <variant>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

/// A non-owning reference to a bilevel or compositional problem, in float or double. Every problem
/// converts to it implicitly, so you can pass your problem wherever an AnyProblem is expected.
class AnyProblem {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
  AnyProblem(BilevelProblem<T>& problem) : problem_(&problem) {}
  template <class T>
  AnyProblem(CompositionalProblem<T>& problem) : problem_(&problem) {}
  // NOLINTEND(google-explicit-constructor)

  /// Calls `visitor` with a reference to the problem's base class, and returns the result.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return std::visit([&](auto* problem) { return visitor(*problem); }, problem_);
  }

 private:
  std::variant<BilevelProblem<float>*, BilevelProblem<double>*, CompositionalProblem<float>*,
               CompositionalProblem<double>*>
      problem_;
};

}  // namespace nestgrad
