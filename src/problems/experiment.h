#pragma once

#include <optional>
#include <vector>

#include "config/settings.h"
#include "loop/phase.h"
#include "nestgrad/problem/derivative_check.h"
#include "problems/findings.h"
#include "problems/loss_sample.h"
#include "problems/selection_criterion.h"

namespace nestgrad {

class Model;

/// One problem on one set of data. It owns the labelled examples, the model, the oracles and the
/// solvers of the run's phases.
///
/// Its constructor takes the problem's config, the data, the run's options and a Notify, and may
/// keep references to the first three. It throws an InputError if the data does not suit the
/// problem. Keys that are "auto" have their final values only from `make_phases` on, so the
/// constructor must not use them.
///
/// Every rank has an experiment. No call is collective, and the calls come in the order below.
class Experiment {
 public:
  Experiment() = default;
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  virtual ~Experiment() = default;

  /// The model that scores the rows of its data, if it has one.
  virtual Model* scoring_model() { return nullptr; }

  /// Says how runs are judged. The job derives the hold-out share and the run's length from it.
  virtual SelectionCriterion criterion() const = 0;

  /// Chooses the problem's "auto" keys from the data, with Settings::choose. It is called on rank 0
  /// of a new run. No choice may depend on the run's length, or a run that is extended would differ
  /// from one that was longer from the start.
  virtual void choose_defaults(Settings& settings) = 0;

  /// Makes the solvers, and returns the phases in the order in which they run. Exactly one has the
  /// role kMain. It is called once, and the phases must not outlive the experiment. The hold-out
  /// run's experiment must return the same phases in the same order, so that they can be paired,
  /// but it may leave out the last ones.
  virtual std::vector<Phase> make_phases() = 0;

  /// Returns the losses of the main solver's present answer, which `compare` draws: its objectives
  /// and perhaps test_loss. It is called on rank 0, whenever the main phase has been evaluated.
  virtual Metrics losses(LossSample /*sample*/) { return {}; }

  /// Turns the solvers' answers into the run's results, on rank 0. `holdout` is null, or the
  /// experiment of the hold-out run, which has the same class as this one.
  virtual Findings conclude(Experiment* holdout) = 0;

  /// `nestgrad check` calls this in place of `conclude`. It returns nothing if the model has kinks,
  /// across which finite differences mislead.
  virtual std::optional<DerivativeReport> check_derivatives() = 0;
};

}  // namespace nestgrad
