#pragma once

#include "job/configuration.h"
#include "report/console.h"
#include "run/loop.h"
#include "storage/run_directory.h"

namespace nestgrad {

/// Keeps a run's directory and its console up to date, on the aggregator.
class Recorder final : public Listener {
 public:
  /// All four must outlive it.
  Recorder(RunDirectory& directory, Console& console, const Configuration& configuration,
           const Snapshot& provenance)
      : directory_(directory),
        console_(console),
        configuration_(configuration),
        provenance_(provenance) {}

  void begin(const Loop& loop, const Data& data);
  void on_checkpoint(Snapshot snapshot) override;
  void on_metrics(const History& history) override;
  void on_step(const Phase& phase, Index steps_done) override;

  // A run ends in one of these three.
  void finish(const Loop& loop, Findings findings);
  void stop(const Loop& loop);
  /// Returns the message for the user.
  std::string fail(const Loop& loop, const Error& error);

 private:
  Outcome outcome_of(const Loop& loop, std::optional<Status> status) const;
  void write_summary(const Outcome& outcome) const;

  RunDirectory& directory_;
  Console& console_;
  const Configuration& configuration_;
  const Snapshot& provenance_;
  /// -1 before this invocation's first checkpoint.
  Index saved_step_ = -1;
};

}  // namespace nestgrad
