#pragma once

#include "nestgrad/core/error.h"
#include "nestgrad/core/metric.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// The state of a run after some number of steps.
struct Progress {
  /// A vector without Eigen's extra alignment, so that your code can free it even if it was
  /// compiled for another instruction set than the library.
  using Values = Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::DontAlign>;

  /// The number of steps that the solver has taken.
  Index steps = 0;
  /// The solver's current answer, in double precision whatever the problem's precision is.
  Values x = {};
  Values y = {};
  /// The most recent row of metrics.csv.
  Metrics metrics = {};
};

/// The outcome of a run, which is the same on every rank. `x` and `y` are empty unless the run
/// finished.
struct Result : Progress {
  Status status = Status::kFinished;

  /// Returns true if the run finished and has an answer. It returns false after a command that
  /// solves nothing, such as `check` or `--help`, even if that command succeeded.
  bool solved() const { return status == Status::kFinished && x.size() > 0; }
  /// Returns the value that `main` should return.
  int exit_status() const { return static_cast<int>(status); }
};

}  // namespace nestgrad
