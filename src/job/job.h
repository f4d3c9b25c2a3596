#pragma once

#include <optional>

#include "distributed/failure.h"
#include "job/recorder.h"

namespace nestgrad {

/// All of `nestgrad run`. Its calls are collective, and only the aggregator reads, writes or
/// prints. A failure that all ranks know of is a CollectiveError, which every later call throws
/// again.
class Job {
 public:
  /// Does the work before the first step.
  Job(Collective& collective, Request request);

  /// Takes up to so many of the solver's steps. Returns false once none is left, or it has stopped.
  bool advance(Index steps);
  void checkpoint();
  /// Takes all steps that are left. Returns kFinished or kStopped.
  Status finish();

  /// These two are not collective, and the metrics are on the aggregator alone.
  Index steps_done() const { return loop_ ? loop_->steps_done() : 0; }
  Metrics metrics() const { return loop_ ? loop_->history().last_metrics() : Metrics(); }

 private:
  /// Runs `work` unless the job has ended, and records the end to which it leads, if any.
  void attempt(const std::function<std::optional<Status>()>& work);

  Collective& collective_;
  const Stopwatch invocation_;
  const Request request_;
  Console console_;
  RunDirectory directory_;
  std::optional<Preparation> prepared_;
  std::optional<Configuration> configuration_;
  std::optional<Recorder> recorder_;
  std::optional<Plan> plan_;
  std::optional<Loop> loop_;
  std::optional<Status> end_;
  std::string failure_;
};

}  // namespace nestgrad
