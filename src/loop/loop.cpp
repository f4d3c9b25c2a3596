#include "loop/loop.h"

#include <fmt/core.h>

#include "base/flush_denormals.h"
#include "base/interruption.h"
#include "base/signals.h"
#include "base/text.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

constexpr Index kToTheEnd = std::numeric_limits<Index>::max();

}  // namespace

StateList Loop::Stage::counters() {
  StateList list;
  list("step", s.t), list("samples", s.counts.samples), list("oracle_calls", s.counts.oracle_calls);
  list("diverged", diverged), list("reductions", s.counts.reductions),
      list("bytes_reduced", s.counts.bytes_reduced);
  return list;
}

Loop::Loop(Collective& collective, const RunOptions& options, std::vector<Phase> phases,
           Listener& listener, Stopwatch invocation)
    : collective_(collective), options_(options), listener_(listener), invocation_(invocation) {
  for (Phase& phase : phases) {
    if (phase.role == Phase::Role::kBaseline && !options.baselines) continue;
    StepContext step(collective, options.cluster,
                     options.key(phase.streams.empty() ? phase.name : phase.streams));
    step.script = phase.script;
    phase.method->place(step);
    if (phase.role == Phase::Role::kMain) main_ = stages_.size();
    stages_.push_back({std::move(phase), step});
    stages_.back().phase.method->state(stages_.back().variables);
  }
  time_.loading = invocation_.seconds();
}

void Loop::restore(const Snapshot& checkpoint) {
  history_.load(checkpoint);
  recorded_step_ = history_.last_step();
  const std::optional<Plateau>& plateau = stages_[main_].phase.plateau;
  if (plateau && recorded_step_ == nestgrad::steps_done(checkpoint) && recorded_step_ <= length() &&
      plateau->is_reached(history_)) {
    end_main_at(recorded_step_);
  }
  for (Stage& stage : stages_) {
    if (!checkpoint.contains(stage.phase.name + "/step")) break;
    stage.variables.load(stage.phase.name, checkpoint);
    stage.variables.load_owned(stage.phase.name, checkpoint);
    stage.counters().load(stage.phase.name, checkpoint);
    stage.started = true;
    if (stage.s.t > stage.phase.steps) {
      throw InputError(fmt::format("run.steps = {}, but the checkpoint is already at step {}",
                                   stage.phase.steps, stage.s.t));
    }
    if (!stage.finished() && !(stage.is_main() && holdout_stage() != nullptr)) break;
  }
  StateList timing;
  speed_.state(timing);
  timing.load("timing", checkpoint);
  earlier_seconds_ = checkpoint.scalar<double>("timing/seconds");
}

Snapshot Loop::snapshot() {
  Snapshot snapshot;
  for (Stage& stage : stages_) {
    if (!stage.started) break;
    stage.variables.gather_owned(collective_, stage.phase.name, snapshot);
    if (!collective_.is_aggregator()) continue;
    stage.variables.save(stage.phase.name, snapshot);
    stage.counters().save(stage.phase.name, snapshot);
  }
  history_.save(snapshot);
  StateList timing;
  speed_.state(timing);
  timing.save("timing", snapshot);
  snapshot.put_scalar("timing/seconds", seconds());
  return snapshot;
}

Status Loop::run(double slice) {
  [[maybe_unused]] const FlushDenormals flush;
  slice_end_ = invocation_.seconds() + slice;

  bool completed = true;
  for (Stage& stage : stages_) {
    completed = run_stage(stage, kToTheEnd);
    if (!completed || stage.is_main() || &stage == &stages_.back()) checkpoint(stage);
    time_.slots += stage.s.own_slots;
    if (!completed) break;
  }
  time_.processor = static_cast<double>(std::clock() - processor_start_) / CLOCKS_PER_SEC;
  times_ = all_gather_objects(collective_, time_);
  return completed ? Status::kFinished : Status::kStopped;
}

bool Loop::advance_to(Index step) {
  [[maybe_unused]] const FlushDenormals flush;
  for (Stage& stage : std::span(stages_).first(main_ + 1)) {
    if (run_stage(stage, stage.is_main() ? step : kToTheEnd)) continue;
    checkpoint(stage);
    times_ = all_gather_objects(collective_, time_);
    return false;
  }
  conclude(stages_[main_]);
  return true;
}

template <class Work>
double Loop::timed_steps(const Work& work) {
  const Stopwatch watch;
  const double waited_before = collective_.watchdog().waited();
  work();
  const double seconds = watch.seconds(), waited = collective_.watchdog().waited() - waited_before;
  time_.compute += seconds - waited;
  time_.waiting += waited;
  return seconds;
}

bool Loop::out_of_time() const {
  return collective_.is_aggregator() && options_.time_limit > 0 &&
         invocation_.seconds() >= options_.time_limit;
}

bool Loop::evaluate(const std::function<void()>& work) {
  // An invocation that has taken no step goes on, or a short limit would never let the run end.
  const Interruptible on_request(
      [&] { return StopSignals::received() || (took_a_step_ && out_of_time()); });
  try {
    on_aggregator(collective_, work);
  } catch (const CollectiveError& error) {
    if (error.status() != Status::kStopped) throw;
    return false;
  }
  return true;
}

/// A baseline that diverges is no reason to lose the answer.
bool Loop::run_stage(Stage& stage, Index until) {
  try {
    return take_steps(stage, until);
  } catch (const CollectiveError& error) {
    if (error.status() != Status::kDiverged || stage.is_main()) throw;
    if (stage.phase.role != Phase::Role::kBaseline) {
      throw CollectiveError(error.status(),
                            fmt::format("the phase {} {}", stage.phase.name, error.what()));
    }
  }
  stage.s.forget_failure();
  stage.s.t = stage.phase.steps;
  stage.diverged = 1;
  return true;
}

bool Loop::take_steps(Stage& stage, Index until) {
  StepContext& s = stage.s;
  if (!stage.started) {
    timed_steps([&] { stage.phase.method->start(s); });
    stage.started = unsaved_ = true;
    if (stage.is_main()) checkpoint(stage);  // So that a run that diverges has one.
  }
  while (true) {
    if (stage.is_main() && s.t > recorded_step_ &&
        (stage.finished() || s.t % options_.metrics_every == 0)) {
      if (holdout_stage() != nullptr && !run_stage(*holdout_stage(), s.t)) return false;
      if (!record_metrics(stage)) return false;
    }
    if (s.t == until) return true;
    if (stage.finished()) break;

    const Requests requests = take_step(stage);
    if (requests.stop && !stages_.back().finished()) return false;
    const bool due = &stage != holdout_stage() && options_.checkpoint_steps > 0 &&
                     s.t % options_.checkpoint_steps == 0;
    if ((due || requests.checkpoint) && !stage.finished()) checkpoint(stage);
  }
  conclude(stage);
  return true;
}

Requests Loop::take_step(Stage& stage) {
  StepContext& s = stage.s;
  s.requests = {
      .stop = StopSignals::received() || out_of_time() || invocation_.seconds() >= slice_end_,
      .checkpoint = collective_.is_aggregator() && options_.checkpoint_seconds > 0 &&
                    since_checkpoint_.seconds() >= options_.checkpoint_seconds};
  const double seconds = timed_steps([&] { stage.phase.method->step(s); });
  if (stage.is_main()) speed_.add_step(seconds);
  ++s.t;
  unsaved_ = took_a_step_ = true;
  if (collective_.is_aggregator() && &stage != holdout_stage()) listener_.on_step(stage.phase, s.t);
  return s.requests;
}

bool Loop::record_metrics(Stage& stage) {
  const Timed timed(time_.evaluation);
  StepContext measuring = stage.s;  // A copy, since this is no part of the method's work.
  const Metrics convergence = stage.phase.method->measure(measuring);
  measuring.raise_failures();
  if (holdout_stage() != nullptr) holdout_stage()->s.raise_failures();
  bool ends = false;
  const bool recorded = evaluate([&] {
    Metrics metrics = stage.phase.evaluate ? stage.phase.evaluate() : Metrics();
    metrics.insert(metrics.end(), convergence.begin(), convergence.end());
    history_.add(stage.s.t, seconds(), counts().samples, metrics);
    const std::optional<Plateau>& plateau = stage.phase.plateau;
    ends = !listener_.on_metrics(history_) ||
           (plateau && (stage.finished() || plateau->is_reached(history_)));
  });
  if (!recorded) return false;
  recorded_step_ = stage.s.t;
  unsaved_ = true;
  collective_.broadcast(std::as_writable_bytes(std::span(&ends, 1)));
  if (ends) on_every_rank(collective_, [&] { end_main_at(stage.s.t); });
  return true;
}

Loop::Stage* Loop::holdout_stage() {
  const std::size_t next = main_ + 1;
  const bool found = next < stages_.size() && stages_[next].phase.role == Phase::Role::kHoldout;
  return found ? &stages_[next] : nullptr;
}

void Loop::end_main_at(Index step) {
  const Index spared = length() - step;
  for (Stage& stage : stages_) {
    if (stage.is_main() || stage.phase.follows_main) stage.phase.steps -= spared;
  }
  stages_[main_].phase.plateau.reset();
  if (collective_.is_aggregator()) listener_.on_length(step);
}

/// Leaves the phase's answer on every rank, for the phases that follow.
void Loop::conclude(Stage& stage) {
  stage.s.raise_failures();
  if (stage.s.mirrored()) return;
  Snapshot variables;
  if (collective_.is_aggregator()) stage.variables.save(stage.phase.name, variables);
  broadcast_object(collective_, variables);
  stage.variables.load(stage.phase.name, variables);
}

void Loop::checkpoint(Stage& stage) {
  if (!unsaved_) return;
  const Timed timed(time_.checkpoints);
  const auto verify = [&](Stage& own) {
    own.s.raise_failures();
    if (own.s.mirrored() && collective_.size() > 1) compare_replicas(own);
  };
  verify(stage);
  if (stage.is_main() && holdout_stage() != nullptr && holdout_stage()->started)
    verify(*holdout_stage());
  Snapshot content = snapshot();
  on_aggregator(collective_, [&] { listener_.on_checkpoint(std::move(content)); });
  since_checkpoint_ = {};
  unsaved_ = false;
}

void Loop::compare_replicas(const Stage& stage) {
  const std::vector<std::string> hashes =
      collective_.all_gather(std::to_string(stage.variables.hash()));
  for (int rank = 1; rank < collective_.size(); ++rank) {
    if (hashes[rank] == hashes[0]) continue;
    throw CollectiveError(
        Status::kFailed,
        fmt::format(
            "at step {}, rank {}'s copy of the state differs from rank 0's. {}", stage.s.t, rank,
            stage.s.t == 0 ? "Every rank must start from the same point"
                           : "If their processors differ, resume with cluster.updates=broadcast"));
  }
}

WorkCounts Loop::counts() const {
  WorkCounts total;
  for (const Stage& stage : stages_) {
    if (!stage.phase.counted) continue;
    total.samples += stage.s.counts.samples;
    total.oracle_calls += stage.s.counts.oracle_calls;
    total.reductions += stage.s.counts.reductions;
    total.bytes_reduced += stage.s.counts.bytes_reduced;
    if (stage.is_main()) break;
  }
  return total;
}

Outcome Loop::outcome(bool finished) const {
  Outcome outcome;
  outcome.ranks = collective_.size();
  outcome.metrics = history_.last_metrics();
  for (const Stage& stage : stages_) {
    if (stage.is_main()) outcome.steps = stage.s.t;
    if (stage.started && stage.phase.role != Phase::Role::kHoldout) {
      outcome.position =
          fmt::format("step {} of {}{}{}", with_commas(stage.s.t),
                      stage.phase.plateau ? "at most " : "", with_commas(stage.phase.steps),
                      stage.is_main() ? "" : " of the phase " + stage.phase.name);
    }
    if (!finished || !stage.phase.evaluate) continue;
    if (stage.phase.role == Phase::Role::kBaseline) {
      outcome.baselines.push_back({stage.phase.name, stage.diverged != 0 ? Metrics{{"diverged", 1}}
                                                                         : stage.phase.evaluate()});
    } else if (stage.phase.role == Phase::Role::kFollowUp) {
      const Metrics metrics = stage.phase.evaluate();
      for (Metric& earlier : outcome.metrics) {
        if (find_metric(metrics, earlier.name)) earlier.name.insert(0, "solver_");
      }
      outcome.metrics.insert(outcome.metrics.begin(), metrics.begin(), metrics.end());
    }
  }
  outcome.seconds = seconds();
  outcome.steps_per_second = speed_.mean();
  outcome.peak_steps_per_second = speed_.peak();
  outcome.counts = counts();
  outcome.times = times_;
  return outcome;
}

Index steps_done(const Snapshot& checkpoint) {
  const std::string name = std::string(kMainPhase) + "/step";
  return checkpoint.contains(name) ? checkpoint.scalar<Index>(name) : 0;
}

}  // namespace nestgrad
