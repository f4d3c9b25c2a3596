#pragma once

#include <optional>

#include "distributed/failure.h"
#include "job/recorder.h"
#include "job/resume_state.h"

namespace nestgrad {

/// All of `nestgrad run`, from the request to the files. Its calls are collective, and only rank 0
/// reads, writes or prints. A failure on any rank is thrown on all as a CollectiveError, and every
/// later call throws it again.
class Job {
 public:
  /// Finds the checkpoint, loads the data, builds the experiment and claims the run's directory.
  Job(Collective& collective, Request request);

  /// Takes up to this many of the solver's steps. Returns false once none is left, or the run has
  /// been stopped.
  bool advance(Index steps);
  void checkpoint();
  /// Takes all steps that are left, and writes the results. Returns kFinished or kStopped.
  Status finish();

  /// These two are not collective. The metrics are on rank 0 alone.
  Index steps_done() const { return loop_ ? loop_->steps_done() : 0; }
  Metrics metrics() const { return loop_ ? loop_->history().last_metrics() : Metrics(); }

 private:
  /// Returns false if a signal or the time limit cut the loading short.
  bool load(const ResumeState& resume);
  void start_loop(const Snapshot& checkpoint);
  /// Runs `work` unless the job has ended. If `work` returns a status or fails, that ends the job.
  void attempt(const std::function<std::optional<Status>()>& work);

  Collective& collective_;
  const Stopwatch invocation_;
  const Request request_;
  Console console_;
  const Notify notify_;
  RunDirectory directory_;
  std::optional<Preparation> prepared_;
  std::optional<Recorder> recorder_;
  std::optional<Loop> loop_;
  std::optional<Status> end_;
  std::string failure_;
};

}  // namespace nestgrad
