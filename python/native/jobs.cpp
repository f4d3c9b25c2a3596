#include "jobs.h"

#include "api/embedding.h"
#include "cli/program.h"
#include "config/toml.h"
#include "data/formats/file_bytes.h"
#include "distributed/serialization.h"

namespace nestgrad::python {
namespace {

Ending finish(Collective& collective, const Request& request) {
  Ending ending{Job(collective, request).finish()};
  if (ending.status == Status::kFinished) {
    on_aggregator(collective, [&] { ending.files = read_run(directory_of(request)); });
    broadcast_object(collective, ending.files);
  }
  double signal = StopSignals::number();
  collective.max(std::span(&signal, 1));
  ending.signal = static_cast<int>(signal);
  return ending;
}

}  // namespace

Settings Assignments::settings() const {
  Settings settings;
  for (const auto& [key, path] : paths) settings.set(key, path);
  for (const std::string& assignment : toml) assign(settings, assignment);
  return settings;
}

Ending run_order(const Order& order) {
  const Communicator ranks = order.communicator ? Communicator::from_handle(*order.communicator)
                             : order.alone      ? Communicator::alone()
                                                : Communicator();
  try {
    Embedding embedding(ranks, order.out, order.handle_signals);
    Request request = embedding.request();
    request.subject = order.subject;
    request.resume = order.resume;
    request.hooks.problem = order.hooks.problem;
    request.hooks.sink = order.hooks.sink;
    request.hooks.on_metrics = order.hooks.on_metrics;
    on_aggregator(embedding.collective(),
                  [&] { request.overrides = order.assignments().settings(); });
    return finish(embedding.collective(), request);
  } catch (...) {
    const Error error = to_error(std::current_exception());
    return {error.status(), error.what()};
  }
}

Ending run_words(const std::vector<std::string>& words, const EmbeddingHooks& hooks,
                 const std::function<void()>& before_run) {
  std::vector<const char*> argv{hooks.command.c_str()};
  for (const std::string& word : words) argv.push_back(word.c_str());
  Ending ending;
  const auto run = [&](Collective& collective, const Request& request) {
    before_run();
    ending = finish(collective, request);
    return ending.status;
  };
  const Status status = run_command_line(static_cast<int>(argv.size()), argv.data(), hooks, run);
  ending.status = status;
  return ending;
}

std::map<std::string, std::string> read_run(const Path& directory) {
  using Names = RunDirectory;
  std::map<std::string, std::string> files;
  for (const char* name : {Names::kSummary, Names::kResult, Names::kConfig, Names::kMetrics,
                           Names::kReport, Names::kSuspects, Names::kWeights, "tasks.csv"}) {
    if (file_exists(directory / name)) files[name] = read_bytes(directory / name);
  }
  return files;
}

}  // namespace nestgrad::python
