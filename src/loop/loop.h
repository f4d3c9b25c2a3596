#pragma once

#include <ctime>
#include <vector>

#include "loop/history.h"
#include "loop/outcome.h"
#include "loop/phase.h"
#include "loop/run_options.h"
#include "loop/throughput_meter.h"

namespace nestgrad {

/// Hears from the loop, on the aggregator alone.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void on_checkpoint(Snapshot snapshot) = 0;
  /// A row has been added. Returns whether the main phase is to go on.
  virtual bool on_metrics(const History& history) = 0;
  /// The main phase ends after this many steps, which may be fewer than planned.
  virtual void on_length(Index steps) = 0;
  /// Must be quick, and must not throw.
  virtual void on_step(const Phase& phase, Index steps_done) = 0;
};

/// The only loop. It takes the phases' steps, and decides when to evaluate, checkpoint and stop.
class Loop {
 public:
  /// `invocation` measures the time limit.
  Loop(Collective& collective, const RunOptions& options, std::vector<Phase> phases,
       Listener& listener, Stopwatch invocation = {});
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Takes up a checkpoint. If the main phase has more steps to take, those after it start again.
  void restore(const Snapshot& checkpoint);

  /// Collective. Writes a checkpoint, unless nothing has changed since the last that it wrote.
  void checkpoint_now() { checkpoint(stages_[main_]); }

  /// Collective: goes as far as this step of the main phase, whose answer is then on every rank.
  /// Returns false, with a checkpoint written, if it was asked to stop.
  bool advance_to(Index step);

  /// Collective. Returns kFinished or kStopped, with a checkpoint written, or throws a
  /// CollectiveError. It also stops after about `slice` seconds, and goes on if it is called again.
  Status run(double slice = kUnbounded);

  Index steps_done() const { return stages_[main_].s.t; }
  /// The steps of the main phase, as far as they are known.
  Index length() const { return stages_[main_].phase.steps; }

  /// Collective: runs `work` on the aggregator. Returns false if a signal or the time limit cut it
  /// short.
  bool evaluate(const std::function<void()>& work);

  /// These two are complete on the aggregator alone.
  const History& history() const { return history_; }
  /// If `finished`, it also evaluates the phases that follow the main one.
  Outcome outcome(bool finished) const;

 private:
  struct Stage {
    Phase phase;
    StepContext s;
    /// The method's variables, which are the same on every rank in mirrored mode.
    StateList variables = {};
    bool started = false;
    /// 1 for a baseline that was given up.
    Index diverged = 0;

    bool is_main() const { return phase.role == Phase::Role::kMain; }
    bool finished() const { return started && s.t == phase.steps; }
    StateList counters();
  };

  /// Returns false if it was asked to stop.
  bool run_stage(Stage& stage, Index until);
  bool take_steps(Stage& stage, Index until);
  Requests take_step(Stage& stage);
  /// Runs a part of the method, and returns its seconds.
  template <class Work>
  double timed_steps(const Work& work);
  bool out_of_time() const;
  /// Returns false if it was asked to stop.
  bool record_metrics(Stage& stage);
  /// Null if there is none.
  Stage* holdout_stage();
  void end_main_at(Index step);
  void conclude(Stage& stage);
  void checkpoint(Stage& stage);
  void compare_replicas(const Stage& stage);
  /// Collective; complete on the aggregator alone.
  Snapshot snapshot();
  WorkCounts counts() const;
  double seconds() const { return earlier_seconds_ + invocation_.seconds(); }

  Collective& collective_;
  const RunOptions options_;
  Listener& listener_;
  const Stopwatch invocation_;
  std::vector<Stage> stages_;
  std::size_t main_ = 0;

  History history_;
  Index recorded_step_ = -1;
  ThroughputMeter speed_;
  double earlier_seconds_ = 0;
  Stopwatch since_checkpoint_;
  double slice_end_ = kUnbounded;
  bool unsaved_ = true;
  bool took_a_step_ = false;
  RankTime time_;
  std::clock_t processor_start_ = std::clock();
  std::vector<RankTime> times_;
};

/// The main phase's steps in a checkpoint.
Index steps_done(const Snapshot& checkpoint);

}  // namespace nestgrad
