#include "api/embedding.h"

#include "config/toml.h"
#include "distributed/serialization.h"

namespace nestgrad {

Settings settings_of(const Keys& keys) {
  Settings settings;
  for (const auto& [key, value] : keys) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      assign(settings, key + '=' + *text);
    } else {
      settings.set(key, std::visit([](const auto& held) { return Value(held); }, value));
    }
  }
  return settings;
}

Result finish_user_problem(Collective& collective, Job& job, const UserProblem& problem) {
  const Status status = job.finish();
  Metrics metrics = job.metrics();
  broadcast_object(collective, metrics);
  if (status != Status::kFinished) return {{.steps = job.steps_done(), .metrics = metrics}, status};
  return {problem.progress(job.steps_done(), metrics), status};
}

Embedding::Embedding(const Communicator& communicator, const std::string& out, bool handle_signals)
    : signals_(handle_signals ? std::make_unique<StopSignals>() : nullptr),
      world_(Watchdog::kDefaultTimeout, World::Ending::kAtExit, communicator) {
  request_.hooks.command.clear();
  request_.hooks.keeps_files = !out.empty();
  on_aggregator(collective(),
                [&] { request_.out = out.empty() ? scratch_.emplace().path().string() : out; });
  broadcast_values(collective(), request_.out);
}

}  // namespace nestgrad
