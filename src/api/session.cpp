#include "nestgrad/api/session.h"

#include "api/embedding.h"

namespace nestgrad {

/// The members are declared in the order in which they depend on each other, so the job is
/// destroyed first.
struct Session::Parts {
  Parts(AnyProblem any, SessionOptions given)
      : options(std::move(given)),
        embedding(options.communicator, options.out, options.handle_signals),
        problem(any, options.name),
        job(embedding.collective(), request()) {}

  Request request() {
    Request request = embedding.request();
    request.overrides = settings_of(options.keys);
    request.resume = options.resume;
    EmbeddingHooks& hooks = request.hooks;
    hooks.problem = &problem.description();
    hooks.on_checkpoint = options.on_checkpoint;
    if (!options.verbose) hooks.sink = [](const std::string&, bool) {};
    if (options.on_metrics) {
      hooks.on_metrics = [this](Index steps, const Metrics& metrics) {
        return options.on_metrics(problem.progress(steps, metrics));
      };
    }
    return request;
  }

  SessionOptions options;
  Embedding embedding;
  UserProblem problem;
  Job job;
};

Session::Session(AnyProblem problem, SessionOptions options)
    : parts_(std::make_unique<Parts>(problem, std::move(options))) {
  advance(0);  // This starts the solver, so that `progress` has its initial point.
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

bool Session::advance(Index steps) { return parts_->job.advance(steps); }

Progress Session::progress() const {
  return parts_->problem.progress(parts_->job.steps_done(), parts_->job.metrics());
}

void Session::checkpoint() { parts_->job.checkpoint(); }

Result Session::finish() {
  return finish_user_problem(parts_->embedding.collective(), parts_->job, parts_->problem);
}

}  // namespace nestgrad
