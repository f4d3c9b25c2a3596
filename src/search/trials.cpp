#include "search/trials.h"

#include <cmath>
#include <utility>

#include "base/signals.h"
#include "checkpoint/snapshot_file.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"
#include "job/plan.h"
#include "loop/loop.h"

namespace nestgrad {

template <class Archive>
void serialize(Archive& archive, TrialResult& result, unsigned /*version*/) {
  archive& result.status& result.message& result.steps& result.metrics& result.curve;
}

namespace {

/// What a group has to tell the others after a slice of time.
struct News {
  std::map<Index, TrialResult> results;
  bool stop = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& results& stop;
  }
};

/// Without the work of a warm start, which is no part of the solver's.
History from_its_start(const History& curve) {
  History own;
  for (Index row = 0; row < curve.rows(); ++row) {
    const auto since_start = [&](const char* column) {
      return curve.at(row, column) - curve.at(0, column);
    };
    Metrics metrics;
    for (const std::string& name : std::span(curve.columns()).subspan(History::kLeadingColumns))
      metrics.push_back(
          {name, name == "oracle_calls" ? since_start("oracle_calls") : curve.at(row, name)});
    own.add(std::llround(curve.at(row, "step")), curve.at(row, "seconds"),
            std::llround(since_start("samples")), metrics);
  }
  return own;
}

/// A trial under way. Its calls are collective over its group.
class Attempt final : Listener {
 public:
  Attempt(Collective& group, const Data& data, const Trial& trial)
      : group_(group), data_(data), trial_(trial), configuration_(trial.settings, trial.own) {}

  /// Nothing if it has more to do.
  std::optional<TrialResult> go_on(double seconds) {
    try {
      if (!loop_) start();
      if (loop_->run(seconds) != Status::kFinished || !loop_->evaluate([&] { score(); }))
        return std::nullopt;
      result_.steps = loop_->length();
      return result_;
    } catch (const CollectiveError& error) {
      if (error.status() == Status::kStopped) return std::nullopt;
      return TrialResult{error.status(), error.what()};
    }
  }

  /// Writes the state after the last slice. Not collective.
  void save() {
    if (trial_.checkpoint.empty() || unsaved_.arrays().empty()) return;
    std::filesystem::create_directories(trial_.checkpoint.parent_path());
    write_snapshot(trial_.checkpoint, "trial", std::exchange(unsaved_, {}));
    since_saved_ = {};
  }

 private:
  void start() {
    Snapshot saved;
    on_aggregator(group_, [&] {
      try {
        if (file_exists(trial_.checkpoint))
          saved = read_snapshot(trial_.checkpoint, "trial").content;
      } catch (const DamagedFile&) {
        // The trial starts again.
      }
    });
    broadcast_object(group_, saved);
    on_every_rank(group_, [&] {
      std::vector<Phase> phases =
          plan_.emplace(configuration_, data_, group_.is_aggregator()).make_phases();
      for (Phase& phase : phases)
        phase.steps = static_cast<Index>(std::ceil(trial_.share * phase.steps));
      RunOptions options = configuration_.run;
      options.time_limit = options.checkpoint_seconds = 0;
      options.checkpoint_steps = 0;
      Listener& listener = *this;
      loop_.emplace(group_, options, std::move(phases), listener);
      if (saved.arrays().empty()) return;
      loop_->restore(saved);
      result_.curve.load(saved, "curve");
    });
  }

  void score() {
    const Outcome outcome = loop_->outcome(true);
    Metrics& metrics = result_.metrics = outcome.metrics;
    if (!trial_.in_full) return;
    result_.curve = from_its_start(result_.curve);
    Findings findings = plan_->conclude();
    metrics.insert(metrics.end(), findings.metrics.begin(), findings.metrics.end());
    if (!configuration_.run.baselines) return;
    findings.baselines.insert(findings.baselines.begin(), outcome.baselines.begin(),
                              outcome.baselines.end());
    for (const Baseline& baseline : findings.baselines) {
      for (const Metric& metric : baseline.metrics)
        metrics.push_back({baseline.name + '/' + metric.name, metric.value});
    }
  }

  void on_checkpoint(Snapshot snapshot) override {
    unsaved_ = std::move(snapshot);
    result_.curve.save(unsaved_, "curve");
    const double interval = configuration_.run.checkpoint_seconds;
    if (interval > 0 && since_saved_.seconds() >= interval) save();
  }

  bool on_metrics(const History& history) override {
    if (!trial_.in_full) return true;
    const Outcome now = loop_->outcome(false);
    Metrics row = history.last_metrics();
    row.insert(row.begin(), {"oracle_calls", static_cast<double>(now.counts.oracle_calls)});
    result_.curve.add(now.steps, now.steps > 0 ? now.steps / now.steps_per_second : 0,
                      now.counts.samples, row);
    return true;
  }

  void on_length(Index /*steps*/) override {}
  void on_step(const Phase& /*phase*/, Index /*steps_done*/) override {}

  Collective& group_;
  const Data& data_;
  const Trial& trial_;
  Configuration configuration_;
  std::optional<Plan> plan_;
  std::optional<Loop> loop_;
  TrialResult result_;
  Snapshot unsaved_;
  Stopwatch since_saved_;
};

/// Whether it holds on any rank.
bool anywhere(Collective& collective, bool own) {
  double flag = own ? 1 : 0;
  collective.max(std::span(&flag, 1));
  return flag > 0;
}

}  // namespace

/// The groups meet after each slice of time, so that none waits long enough to pass for hung.
bool run_trials(Collective& collective, const Data& data, std::span<const Trial> trials,
                const std::function<void(Index, const TrialResult&)>& on_result,
                const std::function<double()>& seconds_left) {
  if (trials.empty()) return true;
  constexpr double kLongestSlice = 5;
  const double timeout = Configuration(trials[0].settings, trials[0].own).run.cluster.timeout;
  const double slice = timeout > 0 ? std::min(kLongestSlice, timeout / 4) : kLongestSlice;
  const Index count = std::ssize(trials);
  const Index groups = data.train.stored().shard ? 1 : std::min<Index>(collective.size(), count);
  Index next = collective.rank() * groups / collective.size();
  const std::unique_ptr<Collective> group = collective.split(static_cast<int>(next));
  const auto asked_to_stop = [&] { return StopSignals::received() || seconds_left() <= 0; };

  std::optional<Attempt> attempt;
  for (Index known = 0; known < count;) {
    News own;
    const Stopwatch watch;
    // The first pass is always made, so that a short limit still lets the work advance.
    for (bool first = true;
         next < count && (first || !anywhere(*group, watch.seconds() >= slice || asked_to_stop()));
         first = false) {
      if (!attempt) attempt.emplace(*group, data, trials[next]);
      const std::optional<TrialResult> result =
          attempt->go_on(std::min(slice - watch.seconds(), seconds_left()));
      if (!result) break;
      if (group->is_aggregator()) own.results[next] = *result;
      attempt.reset();
      next += groups;
    }
    own.stop = asked_to_stop();
    bool stopped = false;
    for (const News& news : all_gather_objects(collective, own)) {
      for (const auto& [trial, result] : news.results) on_result(trial, result), ++known;
      stopped = stopped || news.stop;
    }
    if (!stopped || known == count) continue;
    on_every_rank(collective, [&] {
      if (attempt) attempt->save();
    });
    return false;
  }
  return true;
}

}  // namespace nestgrad
