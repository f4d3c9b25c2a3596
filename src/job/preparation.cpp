#include "job/preparation.h"

#include <fmt/core.h>

#include "base/instructions.h"
#include "base/interruption.h"
#include "base/signals.h"
#include "data/placement.h"
#include "distributed/hung_rank_detector.h"
#include "distributed/serialization.h"
#include "job/configuration.h"
#include "job/provenance.h"
#include "job/recorder.h"
#include "job/resume_state.h"
#include "job/threads.h"
#include "nn/cpu/kernels/elementwise.h"
#include "report/balance.h"

namespace nestgrad {
namespace {

/// Collective. Each instruction set rounds in its own way.
void mention_mixed_processors(Collective& collective, const std::vector<RankPlacement>& placements,
                              const Notify& notify) {
  const std::vector<std::string> sets = collective.all_gather(instruction_set());
  const auto other = std::ranges::find_if(sets, [&](auto& set) { return set != sets[0]; });
  if (other == sets.end()) return;
  notify(fmt::format(
      "{} has {} and rank 0 has {}, so the bits will depend on which ranks run where",
      ranks_text({static_cast<int>(other - sets.begin())}, placements), *other, sets[0]));
}

/// Lets the problem check the data and choose what is "auto".
void settle(Configuration& draft, const ResumeState& resume, Preparation& prepared,
            const Notify& notify) {
  const auto resolve = [&] {
    prepared.settings = Configuration(draft.settings, draft.own).options.resolved();
    prepared.provenance =
        provenance(prepared.settings, prepared.data, std::ssize(prepared.placements));
  };
  if (resume.found) {
    fit_threads(draft, prepared.placements, notify);
    resolve();
    compare_provenance(resume.found->stored.content, resume.found->path, prepared.provenance,
                       draft.run.cluster.reproducible, notify);
  }
  draft.application->bind(prepared.data, draft.run, notify);
  if (resume.found) return;
  draft.choose(prepared.data, notify);
  fit_threads(draft, prepared.placements, notify);
  resolve();
}

}  // namespace

std::optional<Preparation> prepare(Collective& collective, const Request& request,
                                   RunDirectory& directory, Console& console,
                                   const Stopwatch& invocation) {
  const Notify notify = [&](const std::string& notice) {
    if (collective.is_aggregator()) console.say("note: " + notice);
  };
  Preparation prepared;
  on_every_rank(collective, choose_instructions);
  prepared.placements = gather_placements(collective);
  ResumeState resume;
  on_aggregator(collective, [&] { resume = find_resume_state(request, directory, notify); });
  broadcast_object(collective, resume.settings);

  Configuration draft(resume.settings, request.hooks.problem);
  const ClusterOptions& cluster = draft.run.cluster;
  if (collective.size() > 1) {
    collective.watchdog().arm(
        cluster.timeout,
        std::make_shared<HungRankDetector>(collective, directory.path(), prepared.placements));
  }
  if (cluster.reproducible) mention_mixed_processors(collective, prepared.placements, notify);
  try {
    const Interruptible on_request([&, limit = draft.run.time_limit] {
      constexpr double kGrace = 5;  // In which a run with a short limit still gets to take a step.
      return StopSignals::received() || (limit > 0 && invocation.seconds() > limit + kGrace);
    });
    const auto own_share = [&](Index rows) { return cluster.share(collective, rows); };
    prepared.data = load_data(collective, draft.data, own_share, notify);
    on_aggregator(collective, [&] { settle(draft, resume, prepared, notify); });
  } catch (const CollectiveError& error) {
    if (error.status() != Status::kStopped) throw;
    on_aggregator(collective, [&] {
      record_early_stop(request.hooks, directory, console, draft, collective.size(),
                        save_settings_alone(resume, collective.size(), directory));
    });
    return std::nullopt;
  }

  on_aggregator(collective, [&] {
    claim_directory(request, resume, prepared.provenance, directory, notify);
    HungRankDetector::clear(directory.path());
    if (resume.found) prepared.checkpoint = std::move(resume.found->stored.content);
    if (!draft.run.progress) return;
    for (const std::string& warning : placement_warnings(prepared.placements)) notify(warning);
  });
  broadcast_object(collective, prepared.settings);
  broadcast_object(collective, prepared.checkpoint);
  prepared.data.statistics.share_results(collective);
  return prepared;
}

Preparation prepare_in_memory(Collective& collective, const Settings& given, const ProblemInfo* own,
                              const Notify& notify) {
  Configuration draft(given, own);
  Preparation prepared;
  on_every_rank(collective, choose_instructions);
  prepared.placements = gather_placements(collective);
  const auto own_share = [&](Index rows) { return draft.run.cluster.share(collective, rows); };
  prepared.data = load_data(collective, draft.data, own_share, notify);
  on_aggregator(collective, [&] { settle(draft, {}, prepared, notify); });
  broadcast_object(collective, prepared.settings);
  prepared.data.statistics.share_results(collective);
  return prepared;
}

}  // namespace nestgrad
