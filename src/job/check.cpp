#include "job/check.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/flush_denormals.h"
#include "base/instructions.h"
#include "base/text.h"
#include "config/toml.h"
#include "data/diagnosis.h"
#include "distributed/failure.h"
#include "job/preparation.h"
#include "job/resume_state.h"
#include "report/console.h"

namespace nestgrad {
namespace {

struct PhaseEstimate {
  double seconds = 0;
  /// The most ranks that would still spend half of their time on rows.
  Index useful_ranks = 1;
};

/// Collective. Takes steps for a fraction of a second, and multiplies their median time by the
/// phase's number of steps.
PhaseEstimate estimate_phase(const Phase& phase, Collective& collective, const RunOptions& run) {
  constexpr double kSampleSeconds = 0.15;
  [[maybe_unused]] const FlushDenormals flush;
  StepContext s(collective, run.cluster, run.key(phase.name));
  phase.method->place(s);
  phase.method->start(s);
  s.counts = {};
  s.most_pieces = 1;
  std::vector<double> seconds;
  for (const Stopwatch sample; s.t < phase.steps && !s.requests.stop; ++s.t) {
    s.requests.stop = s.t > 0 && sample.seconds() > kSampleSeconds;
    const Stopwatch watch;
    phase.method->step(s);
    seconds.push_back(watch.seconds());
  }
  s.raise_failures();
  if (seconds.empty()) return {};
  std::ranges::sort(seconds);
  const double step = seconds[(seconds.size() - 1) / 2];
  // Every rank pays for the sums and the update. These rates fit docs/benchmarks/scaling.md.
  constexpr double kSecondsOfAReduction = 1e-5, kBytesInASecond = 2e9;
  const double fixed =
      (kSecondsOfAReduction * s.counts.reductions + s.counts.bytes_reduced / kBytesInASecond) / s.t;
  const Index most =
      run.cluster.reproducible ? std::min(s.most_pieces, run.cluster.parts) : s.most_pieces;
  return {step * phase.steps,
          std::clamp<Index>(std::llround(step * collective.size() / fixed), 1, most)};
}

/// Collective. Returns the estimated time of the run and of each phase, and the ranks it can use.
std::string time_text(Collective& collective, const Configuration& configuration,
                      const std::vector<Phase>& phases) {
  constexpr double kShortRunSeconds = 1;
  std::string lines;
  double total = 0;
  PhaseEstimate longest;
  for (const Phase& phase : phases) {
    if (phase.role == Phase::Role::kBaseline && !configuration.run.baselines) continue;
    const PhaseEstimate own = estimate_phase(phase, collective, configuration.run);
    total += own.seconds;
    if (own.seconds > longest.seconds) longest = own;
    lines += fmt::format("  {:18}{:>14}  {}\n", phase.name, count_of(phase.steps, "step"),
                         clock_text(own.seconds));
  }
  const bool stops_early = configuration.run.early_stop;
  return fmt::format(
      "Time: about {} on {}, without loading and scoring{}\n{}Ranks: {}\n", clock_text(total),
      count_of(collective.size(), "rank"),
      stops_early ? "; most runs level off, and end far sooner" : "", lines,
      total * collective.size() < kShortRunSeconds
          ? "1 is enough for so short a run"
          : fmt::format("about {} can be used; more would wait, unless the batches are larger",
                        longest.useful_ranks));
}

/// Reports this process's peak memory so far, and the part of it that the features take.
std::string memory_text(const Data& data) {
  double features = 0;
  for (const Dataset* set :
       {data.train.shard ? &data.train.shard->held : &data.train, &data.validation, &data.test}) {
    features += set->bytes.size() + sizeof(float) * (set->numbers.size() + set->columns.size());
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return fmt::format("Memory: about {} MB on rank 0, of which the features take {} MB{}\n",
                     with_commas(std::llround(usage.ru_maxrss * 1024 / 1e6)),
                     with_commas(std::llround(features / 1e6)),
                     data.train.shard ? "" : ", once on each node");
}

std::string derivatives_text(const std::optional<DerivativeReport>& report) {
  if (!report)
    return "Derivatives: not checked, since differences are unreliable across this model's kinks\n";
  double worst = 0;
  for (const DerivativeComparison& comparison : report->comparisons)
    worst = std::max(worst, comparison.relative_error);
  if (report->passed())
    return fmt::format("Derivatives: all agree with finite differences, within {:.1g}\n", worst);
  return "Derivatives: some differ from finite differences\n" + report->text();
}

/// Lists the values that were chosen for the "auto" keys.
std::string choices_text(const Configuration& configuration) {
  std::string text = "Chosen from the data:\n";
  for (const std::string& key : configuration.automatic_keys) {
    text += fmt::format("  {} = {}\n", key, to_toml(configuration.resolved(), key));
  }
  return text;
}

/// Prints the derivative check of a user's problem. Throws an InputError that names the first wrong
/// derivative, if there is one.
void check_user_problem(const std::string& heading, Experiment& experiment,
                        const std::function<void(const std::string&)>& print) {
  const DerivativeReport report = experiment.check_derivatives().value_or(DerivativeReport());
  print(fmt::format("{}\n\n{}\n", heading, report.text()));
  const auto wrong = std::ranges::find(report.comparisons, false, &DerivativeComparison::passed);
  if (wrong == report.comparisons.end()) return;
  throw InputError(fmt::format("{} is wrong in {}: coordinate {} is {:.6g}, but should be {:.6g}",
                               wrong->method, wrong->variable, wrong->coordinate, wrong->claimed,
                               wrong->expected));
}

}  // namespace

void check_job(Collective& collective, const Request& request,
               const std::function<void(const std::string&)>& print) {
  Console console;
  const Notify notify = notes_on(console, collective);
  Settings given;
  on_aggregator(collective, [&] { given = given_settings(request); });
  Preparation prepared(collective, given, request.hooks.problem);
  const Configuration& configuration = prepared.configuration();
  on_aggregator(collective, [&] { known_settings(given, request, configuration, notify); });
  prepared.load_data(notify);
  prepared.make_plan(notify);
  std::vector<Phase> phases;
  on_every_rank(collective, [&] { phases = prepared.plan().make_phases(); });

  const UseThreads threads(&prepared.threads().own);
  const Data& data = prepared.data();
  Experiment& experiment = prepared.plan().experiment();
  const std::string heading =
      configuration.problem.name + ": " + describe(data, configuration.data.needs);
  if (configuration.is_user_problem) {
    on_aggregator(collective, [&] { check_user_problem(heading, experiment, print); });
    const std::string time = time_text(collective, configuration, phases);
    return on_aggregator(collective, [&] { print(time); });
  }
  const std::string time = time_text(collective, configuration, phases), memory = memory_text(data);
  // The check takes differences of separate passes, which bfloat16 would spoil.
  std::optional<InstructionLimit> in_floats;
  if (may_use_bfloat16()) in_floats.emplace(Instructions::kAvx512);
  on_aggregator(collective, [&] {
    const Diagnosis diagnosis(data);
    std::string text = fmt::format("{}\n\n{}\n{}\n{}{}{}\n", heading, diagnosis.description(),
                                   choices_text(configuration), time, memory,
                                   derivatives_text(experiment.check_derivatives()));
    const std::vector<std::string> mistakes = diagnosis.likely_mistakes();
    text += mistakes.empty() ? "No likely mistake was found.\n"
                             : "Likely mistakes:\n  " + join(mistakes, "\n  ") + '\n';
    print(text);
  });
}

}  // namespace nestgrad
