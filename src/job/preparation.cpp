#include "job/preparation.h"

#include <fmt/core.h>

#include "core/instructions.h"
#include "core/interruption.h"
#include "core/roll_call.h"
#include "core/share.h"
#include "core/signals.h"
#include "data/placement.h"
#include "job/configuration.h"
#include "job/opening.h"
#include "job/provenance.h"
#include "job/recorder.h"
#include "job/threads.h"
#include "nn/kernels.h"
#include "report/balance.h"

namespace nestgrad {
namespace {

/// Collective. Each instruction set rounds in its own way.
void mention_mixed_processors(Team& team, const std::vector<Seat>& seats, const Notify& notify) {
  const std::vector<std::string> sets = team.all_gather(instruction_set());
  const auto other = std::ranges::find_if(sets, [&](auto& set) { return set != sets[0]; });
  if (other == sets.end()) return;
  notify(
      fmt::format("{} has {} and rank 0 has {}, so the bits will depend on which ranks run where",
                  ranks_text({static_cast<int>(other - sets.begin())}, seats), *other, sets[0]));
}

/// Lets the problem check the data and choose what is "auto".
void settle(Configuration& draft, const Opening& opening, Preparation& prepared,
            const Notify& notify) {
  const auto resolve = [&] {
    prepared.settings = Configuration(draft.settings, draft.own).options.resolved();
    prepared.provenance = provenance(prepared.settings, prepared.data, std::ssize(prepared.seats));
  };
  if (opening.found) {
    fit_threads(draft, prepared.seats, notify);
    resolve();
    compare_provenance(opening.found->stored.content, opening.found->path, prepared.provenance,
                       draft.run.cluster.reproducible, notify);
  }
  draft.application->bind(prepared.data, draft.run, notify);
  if (opening.found) return;
  draft.choose(prepared.data, notify);
  fit_threads(draft, prepared.seats, notify);
  resolve();
}

}  // namespace

std::optional<Preparation> prepare(Team& team, const Request& request, RunDirectory& directory,
                                   Console& console, const Stopwatch& invocation) {
  const Notify notify = [&](const std::string& notice) {
    if (team.is_aggregator()) console.say("note: " + notice);
  };
  Preparation prepared;
  on_every_rank(team, choose_instructions);
  prepared.seats = gather_seats(team);
  Opening opening;
  on_aggregator(team, [&] { opening = open_run(request, directory, notify); });
  share(team, opening.settings);

  Configuration draft(opening.settings, request.host.problem);
  const ClusterOptions& cluster = draft.run.cluster;
  if (team.size() > 1) {
    team.watchdog().arm(cluster.timeout,
                        std::make_shared<RollCall>(team, directory.path(), prepared.seats));
  }
  if (cluster.reproducible) mention_mixed_processors(team, prepared.seats, notify);
  try {
    const Interruptible on_request([&, limit = draft.run.time_limit] {
      constexpr double kGrace = 5;  // In which a run with a short limit still gets to take a step.
      return StopSignals::received() || (limit > 0 && invocation.seconds() > limit + kGrace);
    });
    const auto own_share = [&](Index rows) { return cluster.share(team, rows); };
    prepared.data = load_data(team, draft.data, own_share, notify);
    on_aggregator(team, [&] { settle(draft, opening, prepared, notify); });
  } catch (const TeamError& error) {
    if (error.status() != Status::kStopped) throw;
    on_aggregator(team, [&] {
      record_early_stop(request.host, directory, console, draft, team.size(),
                        save_opening(opening, team.size(), directory));
    });
    return std::nullopt;
  }

  on_aggregator(team, [&] {
    claim_directory(request, opening, prepared.provenance, directory, notify);
    RollCall::clear(directory.path());
    if (opening.found) prepared.checkpoint = std::move(opening.found->stored.content);
    if (!draft.run.progress) return;
    for (const std::string& warning : seating_warnings(prepared.seats)) notify(warning);
  });
  share(team, prepared.settings);
  share(team, prepared.checkpoint);
  prepared.data.survey.share_results(team);
  return prepared;
}

Preparation prepare_in_memory(Team& team, const Settings& given, const ProblemInfo* own,
                              const Notify& notify) {
  Configuration draft(given, own);
  Preparation prepared;
  on_every_rank(team, choose_instructions);
  prepared.seats = gather_seats(team);
  const auto own_share = [&](Index rows) { return draft.run.cluster.share(team, rows); };
  prepared.data = load_data(team, draft.data, own_share, notify);
  on_aggregator(team, [&] { settle(draft, {}, prepared, notify); });
  share(team, prepared.settings);
  prepared.data.survey.share_results(team);
  return prepared;
}

}  // namespace nestgrad
