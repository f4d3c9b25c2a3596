#pragma once

#include <string>

#include "checkpoint/state_list.h"
#include "math/wide.h"
#include "nestgrad/core/vector.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// A variable of a solver together with its previous value, since momentum needs the gradient at
/// both. A checkpoint stores the two vectors as NAME and NAME_old.
template <class T>
struct Iterate {
  Iterate(const char* name, Index size)
      : name(name), now(Vector<T>::Zero(size)), old(Vector<T>::Zero(size)) {}
  virtual ~Iterate() = default;

  Index size() const { return now.size(); }

  /// Sets old = now. Call it outside `apply_update`, because every rank needs the old value.
  virtual void remember() { wide(old) = now; }

  virtual void state(StateList& list) {
    list(name, now);
    list(std::string(name) + "_old", old);
  }

  /// Lets `apply_update` take the iterate as one of the variables that it changes.
  operator Variable() { return {name, now}; }  // NOLINT(google-explicit-constructor)

  const char* name;
  Vector<T> now;
  Vector<T> old;
};

}  // namespace nestgrad
