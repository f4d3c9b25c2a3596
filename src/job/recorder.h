#pragma once

#include "checkpoint/run_directory.h"
#include "job/preparation.h"
#include "job/request.h"
#include "loop/loop.h"
#include "report/console.h"

namespace nestgrad {

/// Keeps a run's directory and its console up to date, on the aggregator.
class Recorder final : public Listener {
 public:
  /// The first four arguments must outlive it. The provenance goes into every file that it writes.
  Recorder(const EmbeddingHooks& hooks, RunDirectory& directory, Console& console,
           const Preparation& prepared, Snapshot provenance)
      : hooks_(hooks),
        directory_(directory),
        console_(console),
        configuration_(prepared.configuration()),
        prepared_(prepared),
        settings_(configuration_.resolved()),
        provenance_(std::move(provenance)) {}

  void begin(const Loop& loop);
  void on_checkpoint(Snapshot snapshot) override;
  bool on_metrics(const History& history) override;
  void on_length(Index steps) override;
  void on_step(const Phase& phase, Index steps_done) override;

  // A run ends in one of these three.
  void finish(const Loop& loop, Plan& plan);
  void stop(const Loop& loop);
  /// Returns the message for the user.
  std::string fail(const Loop& loop, const Error& error);

 private:
  Outcome outcome_of(const Loop& loop, std::optional<Status> status) const;
  void write_summary(const Outcome& outcome) const;

  const EmbeddingHooks& hooks_;
  RunDirectory& directory_;
  Console& console_;
  const Configuration& configuration_;
  const Preparation& prepared_;
  /// As the run's files give them.
  Settings settings_;
  Snapshot provenance_;
  /// -1 before this invocation's first checkpoint.
  Index saved_step_ = -1;
};

/// In place of all that, for a run that was stopped while it loaded. `saved` says whether it wrote
/// a checkpoint of its own.
void record_stop_while_loading(const EmbeddingHooks& hooks, const RunDirectory& directory,
                               Console& console, const Configuration& configuration, int ranks,
                               bool saved);

}  // namespace nestgrad
