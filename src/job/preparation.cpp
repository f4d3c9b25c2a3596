#include "job/preparation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/instructions.h"
#include "data/placement.h"
#include "distributed/failure.h"
#include "distributed/hung_rank_detector.h"
#include "distributed/serialization.h"
#include "job/automatic_settings.h"
#include "job/threads.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {
namespace {

/// Collective. Warns if the ranks have different instruction sets. Each set rounds differently, so
/// the bits of a reproducible run would then depend on where its ranks run.
void mention_mixed_processors(Collective& collective, const std::vector<RankPlacement>& placements,
                              const Notify& notify) {
  const std::vector<std::string> sets = collective.all_gather(instruction_set());
  const auto other = std::ranges::find_if(sets, [&](auto& set) { return set != sets[0]; });
  if (other == sets.end()) return;
  notify(fmt::format(
      "{} has {} and rank 0 has {}, so the bits will depend on which ranks run where",
      ranks_text({static_cast<int>(other - sets.begin())}, placements), *other, sets[0]));
}

}  // namespace

Preparation::Preparation(Collective& collective, const Settings& given,
                         const ProblemDescription* user_problem, const Path& directory)
    : collective_(collective), placements_(gather_placements(collective)) {
  Settings settings = given;
  broadcast_object(collective, settings);
  on_every_rank(collective, [&] {
    choose_instructions();
    configuration_ = std::make_unique<Configuration>(settings, user_problem);
  });
  if (collective.size() == 1) return;
  collective.watchdog().arm(
      configuration_->run.cluster.timeout,
      directory.empty() ? nullptr
                        : std::make_shared<HungRankDetector>(collective, directory, placements_));
}

void Preparation::load_data(const Notify& notify) {
  const ClusterOptions& cluster = configuration_->run.cluster;
  if (cluster.reproducible) mention_mixed_processors(collective_, placements_, notify);
  const auto rows_of_this_rank = [&](Index rows) { return cluster.share(collective_, rows); };
  data_ = nestgrad::load_data(collective_, configuration_->data, rows_of_this_rank, notify);
  limit_threads(*configuration_, data_.schema, placements_, notify);
}

/// Rank 0 builds its experiment first. The other ranks then receive its choices and the statistics
/// that it computed from all rows, and build theirs from those.
void Preparation::make_plan(const Notify& notify, bool resumed) {
  Settings chosen = configuration_->settings;
  on_aggregator(collective_, [&] {
    plan_ = std::make_unique<Plan>(*configuration_, data_, true, notify);
    if (!resumed) chosen = choose_automatic_settings(*configuration_, chosen, *plan_, notify);
  });
  broadcast_object(collective_, chosen);
  data_.statistics.share_results(collective_);
  on_every_rank(collective_, [&] {
    configuration_->complete(chosen);
    if (!plan_) plan_ = std::make_unique<Plan>(*configuration_, data_, false);
  });
}

Notify notes_on(Console& console, const Collective& collective) {
  if (!collective.is_aggregator()) return ignore_notice;
  return [&console](const std::string& notice) { console.say("note: " + notice); };
}

}  // namespace nestgrad
