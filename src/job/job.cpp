#include "job/job.h"

#include "core/failure.h"
#include "job/configuration.h"
#include "job/preparation.h"
#include "job/provenance.h"
#include "job/recorder.h"

namespace nestgrad {

Status run_job(Team& team, const Request& request) {
  const Stopwatch invocation;
  Console console;
  RunDirectory directory(directory_of(request));
  Preparation prepared;
  on_aggregator(team, [&] {
    prepared = prepare(request, directory, team.size(),
                       [&](const std::string& notice) { console.say("note: " + notice); });
  });
  share_preparation(team, prepared);

  Configuration configuration(prepared.settings);
  Application& application = *configuration.application;
  Recorder recorder(directory, console, configuration, prepared.provenance);
  std::optional<Loop> loop;
  bool extended = false;
  on_every_rank(team, [&] {
    application.bind(prepared.data, configuration.run, [](const std::string&) {});
    loop.emplace(team, configuration.run, application.plan(), recorder, invocation);
    if (prepared.checkpoint.arrays().empty()) return;
    loop->restore(prepared.checkpoint);
    extended = stored_settings(prepared.checkpoint).find("run.steps")->value.integer !=
               configuration.run.steps;
    prepared.checkpoint = {};
  });
  on_aggregator(team, [&] { recorder.begin(*loop, prepared.data); });

  Status status = Status::kFailed;
  try {
    if (extended) loop->checkpoint_now();  // So that a kill does not undo the new length.
    status = loop->run();
  } catch (const TeamError& error) {
    throw TeamError(error.status(),
                    team.is_aggregator() ? recorder.fail(*loop, error) : error.what());
  }
  on_aggregator(team, [&] {
    if (status == Status::kStopped) return recorder.stop(*loop);
    recorder.finish(*loop, application.conclude());
  });
  return status;
}

}  // namespace nestgrad
