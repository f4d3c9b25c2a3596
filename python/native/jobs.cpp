#include "jobs.h"

#include "api/embedding.h"
#include "cli/program.h"
#include "config/toml.h"
#include "data/formats/file_bytes.h"
#include "distributed/serialization.h"
#include "nestgrad/api/cli.h"

namespace nestgrad::python {
namespace {

/// Collective. Runs a job to its end, and gives every rank its files and any signal that was
/// received.
RunResult finish(Collective& collective, const Request& request) {
  RunResult result{Job(collective, request).finish()};
  if (result.status == Status::kFinished) {
    on_aggregator(collective, [&] { result.files = read_run(directory_of(request)); });
    broadcast_object(collective, result.files);
  }
  double signal = StopSignals::number();
  collective.max(std::span(&signal, 1));
  result.signal = static_cast<int>(signal);
  return result;
}

/// Collective.
void share_weights(Collective& collective, const RunRequest& request) {
  if (collective.size() == 1 || !request.give_weights) return;
  std::string weights;
  on_aggregator(collective, [&] { weights = request.give_weights(); });
  broadcast_values(collective, weights);
  on_every_rank(collective, [&] {
    if (!collective.is_aggregator() && !weights.empty()) request.take_weights(weights);
  });
}

}  // namespace

Settings Assignments::settings() const {
  Settings settings;
  for (const auto& [key, path] : paths) settings.set(key, path);
  for (const std::string& assignment : toml) assign(settings, assignment);
  return settings;
}

RunResult run_job(const RunRequest& run_request) {
  const Communicator ranks = run_request.communicator
                                 ? Communicator::from_handle(*run_request.communicator)
                             : run_request.alone ? Communicator::alone()
                                                 : Communicator();
  try {
    Embedding embedding(ranks, run_request.out, run_request.handle_signals);
    Request request = embedding.request();
    request.subject = run_request.subject;
    request.resume = run_request.resume;
    request.hooks.problem = run_request.hooks.problem;
    request.hooks.sink = run_request.hooks.sink;
    request.hooks.sink_redraws = run_request.hooks.sink_redraws;
    request.hooks.on_metrics = run_request.hooks.on_metrics;
    on_aggregator(embedding.collective(),
                  [&] { request.overrides = run_request.assignments().settings(); });
    share_weights(embedding.collective(), run_request);
    return finish(embedding.collective(), request);
  } catch (...) {
    const Error error = to_error(std::current_exception());
    return {error.status(), error.what()};
  }
}

RunResult run_arguments(const std::vector<std::string>& words, const EmbeddingHooks& hooks,
                        const std::function<void()>& before_run) {
  std::vector<const char*> argv{hooks.command.c_str()};
  for (const std::string& word : words) argv.push_back(word.c_str());
  RunResult result;
  const auto run = [&](Collective& collective, const Request& request) {
    before_run();
    result = finish(collective, request);
    return result.status;
  };
  const Status status = run_command_line(static_cast<int>(argv.size()), argv.data(), hooks, run);
  result.status = status;
  return result;
}

int run_program(const std::vector<std::string>& words) {
  std::vector<const char*> argv{"nestgrad"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  return run_cli(static_cast<int>(argv.size()), argv.data());
}

std::map<std::string, std::string> read_run(const Path& directory) {
  using Names = RunDirectory;
  std::map<std::string, std::string> files;
  for (const char* name :
       {Names::kSummary, Names::kResult, Names::kConfig, Names::kMetrics, Names::kReport,
        Names::kSuspects, Names::kWeights, "tasks.csv", "importance.csv", "thresholds.csv",
        "review.csv", "changes.csv", "worth.csv", "walk_forward_returns.csv",
        "walk_forward_weights.csv", "test_returns.csv", "validation_returns.csv"}) {
    if (file_exists(directory / name)) files[name] = read_bytes(directory / name);
  }
  return files;
}

}  // namespace nestgrad::python
