#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "loop/plateau.h"
#include "solvers/method.h"

namespace nestgrad {

/// A run is a list of phases, each distributed and checkpointed alike. A phase may use the answers
/// of those before it.
struct Phase {
  enum class Role {
    kPreparation,
    /// The one phase whose steps are the run's steps.
    kMain,
    /// Stands right after the main phase, and catches up with it before each row of metrics.
    kHoldout,
    /// Its metrics are the answer's. Any of the main phase's that they replace get a prefix.
    kFollowUp,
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
  /// Whether it loses as many steps as the main phase, if that ends early.
  bool follows_main = false;
  /// Whether its work counts as the solver's, if it comes first.
  bool counted = true;
  /// For the main phase: where it may end early.
  std::optional<Plateau> plateau = {};
  ScriptedRows script = {};

  Phase following_main() && {
    follows_main = true;
    return std::move(*this);
  }
};

/// The name of the main phase.
inline constexpr const char* kMainPhase = "solver";

}  // namespace nestgrad
