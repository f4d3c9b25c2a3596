#include "job/job.h"

#include <algorithm>
#include <utility>
#include "job/provenance.h"

namespace nestgrad {

Job::Job(Collective& collective, Request request)
    : collective_(collective),
      request_(std::move(request)),
      console_(request_.hooks.sink),
      directory_(directory_of(request_)),
      prepared_(prepare(collective, request_, directory_, console_, invocation_)) {
  if (!prepared_) {
    end_ = Status::kStopped;
    return;
  }
  configuration_.emplace(prepared_->settings, request_.hooks.problem);
  recorder_.emplace(request_.hooks, directory_, console_, *configuration_, *prepared_);
  bool extended = false;
  on_every_rank(collective, [&] {
    plan_.emplace(*configuration_, prepared_->data, collective.is_aggregator());
    loop_.emplace(collective, configuration_->run, plan_->phases(), *recorder_, invocation_);
    const Snapshot checkpoint = std::exchange(prepared_->checkpoint, {});
    if (checkpoint.arrays().empty()) return;
    loop_->restore(checkpoint);
    extended = stored_settings(checkpoint).find("run.steps")->value.integer != loop_->length();
  });
  on_aggregator(collective, [&] { recorder_->begin(*loop_); });
  if (!extended) return;
  attempt([&] {
    loop_->checkpoint_now();  // So that a kill does not undo the new length.
    return std::nullopt;
  });
}

bool Job::advance(Index steps) {
  attempt([&] {
    const Index goal = steps_done() + std::clamp<Index>(steps, 0, loop_->length() - steps_done());
    return loop_->advance_to(goal) ? std::nullopt : std::optional(Status::kStopped);
  });
  return !end_ && steps_done() < loop_->length();
}

void Job::checkpoint() {
  advance(0);  // The solver may not have started.
  attempt([&] {
    loop_->checkpoint_now();
    return std::nullopt;
  });
}

Status Job::finish() {
  attempt([&] {
    const bool finished = loop_->run() == Status::kFinished &&
                          loop_->evaluate([&] { recorder_->finish(*loop_, *plan_); });
    return finished ? Status::kFinished : Status::kStopped;
  });
  return *end_;
}

void Job::attempt(const std::function<std::optional<Status>()>& work) {
  if (end_ == Status::kFinished || end_ == Status::kStopped) return;
  if (end_) throw CollectiveError(*end_, failure_);
  try {
    end_ = work();
  } catch (const CollectiveError& error) {
    end_ = error.status();
    failure_ = collective_.is_aggregator() ? recorder_->fail(*loop_, error) : error.what();
    throw CollectiveError(*end_, failure_);
  }
  if (end_ == Status::kStopped) on_aggregator(collective_, [&] { recorder_->stop(*loop_); });
}

}  // namespace nestgrad
