#pragma once

#include "base/metrics.h"
#include "checkpoint/state_list.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// An iterative method, as the loop sees it. Every rank has its own copy. The calls that take a
/// StepContext are collective, which means that all ranks must make them in the same order.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// Is called before anything else. It sizes the variables of which each rank holds only a part.
  virtual void place(const StepContext& /*s*/) {}
  /// Sets the state for step 0.
  virtual void start(StepContext& s) = 0;
  /// Takes step `s.t`. It must make at least one reduction, because that is how the ranks agree to
  /// stop or to checkpoint. After the first step it must not allocate.
  virtual void step(StepContext& s) = 0;
  /// Lists every variable that `step` carries from one call to the next, for checkpoints.
  virtual void state(StateList& list) = 0;
  /// Whether the method needs no more steps. It must follow from the listed state, and be the same
  /// on every rank. A main phase's method never converges; see Plateau.
  virtual bool has_converged() const { return false; }
  /// Whether `step` keeps to the rules of DeviceVectors. Otherwise a model on a device gets its
  /// parameters from the host, and returns its gradient there, in every call of an oracle.
  virtual bool keeps_vectors_on_device() const { return false; }
  /// Returns measures of convergence, which only need to be correct on the aggregator. It must not
  /// change the listed state.
  virtual Metrics measure(StepContext& /*s*/) { return {}; }
};

}  // namespace nestgrad
