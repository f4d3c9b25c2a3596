#pragma once

#include "core/metrics.h"
#include "core/state.h"
#include "solvers/step.h"

namespace nestgrad {

/// What the loop needs of a solver. Every call that takes a Step is collective.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// Comes first, and sizes whatever belongs to this rank alone.
  virtual void place(const Step& /*s*/) {}
  /// Sets the state for step 0.
  virtual void start(Step& s) = 0;
  /// Takes step `s.t`, with at least one reduction and no allocation.
  virtual void step(Step& s) = 0;
  /// Lists all that `step` carries from one call to the next.
  virtual void state(State& list) = 0;
  /// Signs of convergence, which need be right on the aggregator alone. Changes no state.
  virtual Metrics measure(Step& /*s*/) { return {}; }
};

}  // namespace nestgrad
