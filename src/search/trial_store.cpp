#include "search/trial_store.h"

#include <fmt/core.h>

#include "base/hash.h"
#include "checkpoint/snapshot_file.h"
#include "config/toml.h"
#include "distributed/failure.h"
#include "distributed/hung_rank_detector.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

constexpr const char* kTrialsFile = "trials.h5";
/// The subdirectory that holds the checkpoints of unfinished trials.
constexpr const char* kUnfinished = "unfinished";

/// Hashes the settings that determine a trial's result. The execution keys are left out, since they
/// may differ between invocations. So are the paths, since the data is identified by its content.
Hash hash_of(const Settings& settings) {
  Settings hashed = settings;
  for (const auto& [key, setting] : settings.entries()) {
    if (is_execution_key(key) || is_path_key(key)) hashed.erase(key);
  }
  // A search of format 1 had none of these keys. The fingerprints cover those that read the data,
  // and the others count only with a value that was not possible then.
  for (const char* key : {"data.bad_rows", "data.date_order", "data.dates", "data.decimal",
                          "data.delimiter", "data.encoding", "data.holdout_by", "data.id",
                          "data.outliers", "data.rules", "data.sheet", "data.time"}) {
    hashed.erase(key);
  }
  const Settings implied{{"model.folds", 1},
                         {"problem.max_fpr", 0.1},
                         {"problem.objective", "auc"},
                         {"problem.values", "returns"}};
  for (const auto& [key, setting] : implied.entries()) {
    if (const Setting* own = hashed.find(key); own != nullptr && own->value == setting.value)
      hashed.erase(key);
  }
  return Hash().add(to_toml(hashed));
}

/// Returns the name under which trials.h5 stores a trial. If this hash changes, existing
/// directories can no longer be resumed without running every trial again.
std::string name_of(const Trial& trial) {
  const std::array<double, 2> variant{trial.step_fraction, trial.full_results ? 1.0 : 0.0};
  return fmt::format("{:016x}", hash_of(trial.settings).add(std::span(variant.data(), 2)).value());
}

}  // namespace

TrialStore::TrialStore(Collective& collective, const Request& request, const std::string& command,
                       std::string kind)
    : collective_(collective),
      request_(request),
      kind_(std::move(kind)),
      console_(request.hooks.sink),
      directory_(directory_of(request) + (request.out.empty() ? '-' + command : "")) {}

void TrialStore::refuse_occupied_directory() const {
  const std::string place = directory_.path().string();
  if (const std::string file = directory_.file_of_a_run();
      !file.empty() && !file_exists(directory_ / kTrialsFile))
    throw InputError(fmt::format("{} holds a run ({}); choose another --out", place, file));
  if (request_.resume || !file_exists(directory_ / kTrialsFile)) return;
  throw InputError(fmt::format(
      "{} already holds a {} ({}); add --resume to go on with it, or choose another --out", place,
      kind_, kTrialsFile));
}

bool TrialStore::load(Preparation& prepared) {
  const bool loaded =
      load_unless_stopped(collective_, prepared.configuration().run, invocation_, console_, [&] {
        prepared.load_data(notifier());
        prepared.make_plan(notifier());
      });
  if (!loaded && collective_.is_aggregator()) console_.answer(kStoppedWhileLoading);
  return loaded;
}

void TrialStore::claim(const Preparation& prepared, const Settings& settings) {
  run_ = prepared.configuration().run;
  on_aggregator(collective_, [&] {
    directory_.claim();
    // Another job may have written to the directory while this one was loading.
    refuse_occupied_directory();
    HungRankDetector::clear(directory_.path());
    const auto& fingerprints = prepared.data().fingerprints;
    const std::string identity =
        fmt::format("{} {:016x} {} {} {}{}", kind_, hash_of(settings).value(), fingerprints[0],
                    fingerprints[1], fingerprints[2], fingerprints[3]);
    if (!file_exists(directory_ / kTrialsFile)) return stored_.put_text("identity", identity);
    stored_ = read_snapshot(directory_ / kTrialsFile, "search").content;
    if (stored_.text("identity") == identity) return;
    throw InputError(
        fmt::format("{} holds trials with other settings or data; choose another --out",
                    directory_.path().string()));
  });
  broadcast_object(collective_, stored_);
  print_progress(prepared.configuration().problem.name + ": " +
                 describe(prepared.data(), prepared.configuration().data.needs));
}

std::optional<std::vector<TrialResult>> TrialStore::results(const Data& data,
                                                            std::vector<Trial> trials,
                                                            const OnResult& on_result) {
  std::vector<Trial> missing;
  for (Trial& trial : trials) {
    // The file's name includes a hash of the search's identity. If trials.h5 is deleted, a leftover
    // checkpoint can then not be resumed on other data.
    trial.checkpoint =
        directory_.path() / kUnfinished /
        fmt::format("{}-{:016x}.h5", name_of(trial), Hash().add(stored_.text("identity")).value());
    if (!stored_.contains(name_of(trial) + "/steps")) missing.push_back(trial);
  }
  const auto on_new_result = [&](Index number, const TrialResult& result) {
    // A failure such as a full disk says nothing about the trial's settings, so it is not stored.
    if (result.status == Status::kFailed) throw CollectiveError(result.status, result.message);
    on_result(missing[number], result);
    store_result(name_of(missing[number]), result);
    on_aggregator(collective_, [&] { directory_.write(kTrialsFile, "search", stored_); });
    std::error_code ignored;
    std::filesystem::remove(missing[number].checkpoint, ignored);
  };
  const auto seconds_left = [&] {
    return run_.time_limit > 0 ? run_.time_limit - invocation_.seconds() : kUnbounded;
  };
  const StageDisplay display = console_.show_stages(run_.progress && collective_.is_aggregator());
  if (!run_trials(collective_, data, missing, on_new_result, seconds_left)) {
    on_aggregator(collective_, [&] {
      console_.answer(
          "Stopped; the trials so far are kept. The same command with --resume goes on.\n");
    });
    return std::nullopt;
  }
  std::error_code fails_unless_empty;
  if (collective_.is_aggregator() && !missing.empty())
    std::filesystem::remove(directory_.path() / kUnfinished, fails_unless_empty);
  std::vector<TrialResult> all;
  all.reserve(trials.size());
  for (const Trial& trial : trials) all.push_back(stored_result(name_of(trial)));
  return all;
}

void TrialStore::print_progress(const std::string& line) {
  if (collective_.is_aggregator() && run_.progress) console_.say(line);
}

void TrialStore::store_result(const std::string& name, const TrialResult& result) {
  stored_.put_scalar(name + "/steps", result.steps);
  if (result.status != Status::kFinished) {
    stored_.put_scalar(name + "/status", static_cast<Index>(result.status));
    return stored_.put_text(name + "/message", result.message);
  }
  History last;
  last.add(result.steps, 0, 0, result.metrics);
  last.save(stored_, name + "/metrics");
  if (result.curve.rows() > 0) result.curve.save(stored_, name + "/curve");
}

TrialResult TrialStore::stored_result(const std::string& name) const {
  if (stored_.contains(name + "/status"))
    return {static_cast<Status>(stored_.scalar<Index>(name + "/status")),
            stored_.text(name + "/message")};
  History last, curve;
  last.load(stored_, name + "/metrics");
  if (stored_.contains(name + "/curve/rows")) curve.load(stored_, name + "/curve");
  return {.steps = stored_.scalar<Index>(name + "/steps"),
          .metrics = last.last_metrics(),
          .curve = curve};
}

}  // namespace nestgrad
