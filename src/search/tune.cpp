#include "job/tune.h"

#include <fmt/core.h>

#include "core/failure.h"
#include "core/share.h"
#include "core/text.h"
#include "core/toml.h"
#include "job/halving.h"
#include "job/opening.h"
#include "report/summary.h"

namespace nestgrad {
namespace {

constexpr const char* kBest = "best.toml";
constexpr const char* kTrials = "trials.csv";

std::string trials_csv(const Halving& halving, const Arena& arena) {
  const SearchSpace& space = halving.space();
  std::string text =
      fmt::format("round,candidate,steps,{},{}\n", arena.figure_name(), join(space.keys(), ","));
  for (const Halving::Score& score : halving.scores()) {
    text += fmt::format("{},{},{},{}", score.round, score.candidate, score.steps, score.figure);
    for (std::size_t key = 0; key < space.keys().size(); ++key)
      text += fmt::format(",{}", space.value(score.candidate, key));
    text += '\n';
  }
  return text;
}

std::string comparison_text(const Halving::Score& defaults, const Halving::Score& best,
                            const SearchSpace& space, const Arena& arena) {
  std::string text;
  const auto add_row = [&](const std::string& name, const auto& before, const auto& after) {
    text += fmt::format("  {:32}{:>10}{:>12}\n", name, before, after);
  };
  const auto shown = [](double value) { return std::isnan(value) ? "diverged" : figure(value); };
  add_row("", "defaults", "best other");
  add_row(arena.figure_name(), shown(defaults.figure), shown(best.figure));
  for (std::size_t key = 0; key < space.keys().size(); ++key) {
    add_row(space.keys()[key], space.value(0, key), space.value(best.candidate, key));
  }
  return text;
}

/// The defaults stay unless they are clearly bettered.
std::string conclude(const Halving& halving, const Arena& arena, Settings given,
                     const RunDirectory& directory, const std::string& command) {
  const Halving::Score &defaults = halving.defaults(), &best = halving.best();
  const SearchSpace& space = halving.space();
  replace_file(directory / kTrials, trials_csv(halving, arena));
  if (std::isnan(defaults.figure) && std::isnan(best.figure)) {
    throw Error(Status::kDiverged,
                "the defaults and the last candidates all diverged; start from smaller step sizes, "
                "with another --out");
  }
  const bool replaces = halving.winner(arena.least_gain) != 0;
  given.erase("run.time_limit");
  replace_file(directory / kBest,
               to_toml(space.applied(replaces ? best.candidate : 0, std::move(given))));
  return fmt::format(
      "\ntune finished: {}, judged by {}{}\n\n{}\n{}\nIn {}: {}, {}. Next: {} run {}\n",
      count_of(std::ssize(halving.scores()), "trial"), arena.figure_name(), arena.judged_on,
      comparison_text(defaults, best, space, arena),
      replaces ? "The other values are better, and take the defaults' place."
               : fmt::format("The defaults stay, since nothing betters them by more than {:.2g}.",
                             arena.least_gain),
      directory.path().string(), kBest, kTrials, command, shell_word((directory / kBest).string()));
}

}  // namespace

Status tune_job(Team& team, const Request& request, Index candidates) {
  const ProblemInfo* own = request.host.problem;
  TrialBook book(team, request, "tune", "search");
  Settings given;
  on_aggregator(team, [&] {
    given = checked_settings(request, book.notifier());
    const Setting* test = given.find("data.test");
    if (test != nullptr && !test->value.text.empty() && !file_exists(test->value.text))
      require_readable_file(test->value.text);
  });
  share(team, given);
  book.open(given);
  Settings blind = given;
  blind.erase("data.test");
  const Preparation prepared = prepare_in_memory(team, blind, own, book.notifier());

  const Configuration centre(prepared.settings, own);
  std::optional<Arena> arena;
  std::optional<Halving> halving;
  on_every_rank(team, [&] {
    arena.emplace(centre, prepared.data, team.is_aggregator());
    const std::string solver = prepared.settings.find("solver.kind")->value.text;
    SearchSpace space(centre, arena->judging.tuned, for_solver(request.overrides, solver),
                      candidates);
    if (space.keys().empty()) throw InputError("--set fixes every key that tune would vary");
    halving.emplace(std::move(space), prepared.settings, *arena, candidates);
  });
  book.claim(prepared.settings, prepared.data);
  book.tell(fmt::format("{}: {}\njudging by {}{}", centre.problem, describe(prepared.data),
                        arena->figure_name(), arena->judged_on));
  if (!Halving::play({&*halving, 1}, book, own)) return Status::kStopped;
  on_aggregator(team, [&] {
    book.console().answer(
        conclude(*halving, *arena, given, book.directory(), request.host.command));
  });
  return Status::kFinished;
}

}  // namespace nestgrad
