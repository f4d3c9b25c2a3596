#pragma once

#include "base/metrics.h"
#include "checkpoint/state_list.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// What the loop needs of a solver. Every call that takes a StepContext is collective.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// Comes first, and sizes whatever belongs to this rank alone.
  virtual void place(const StepContext& /*s*/) {}
  /// Sets the state for step 0.
  virtual void start(StepContext& s) = 0;
  /// Takes step `s.t`, with at least one reduction and no allocation.
  virtual void step(StepContext& s) = 0;
  /// Lists all that `step` carries from one call to the next.
  virtual void state(StateList& list) = 0;
  /// Signs of convergence, which need be right on the aggregator alone. Changes no state.
  virtual Metrics measure(StepContext& /*s*/) { return {}; }
};

}  // namespace nestgrad
