#pragma once

#include <functional>
#include <memory>
#include <string>

#include "solvers/method.h"

namespace nestgrad {

/// A run is a list of phases, each distributed and checkpointed alike. A phase may use the answers
/// of those before it.
struct Phase {
  enum class Role {
    kPreparation,
    /// The one phase whose steps are the run's steps.
    kMain,
    /// Its metrics are the answer's. Any of the main phase's that they replace get a prefix.
    kSequel,
    kBaseline,
  };

  Role role = Role::kMain;
  /// Names its group in a checkpoint, its random streams, and a baseline in the summary.
  std::string name;
  Index steps = 0;
  std::shared_ptr<Method> method;
  /// Scores the method's present answer, on the aggregator. Optional.
  std::function<Metrics()> evaluate = {};
  /// Another phase's name, to draw the same samples as it does.
  std::string streams = {};
};

/// The name of the main phase.
inline constexpr const char* kMainPhase = "solver";

}  // namespace nestgrad
