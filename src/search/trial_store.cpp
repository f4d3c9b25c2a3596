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

constexpr const char* kMemory = "trials.h5";
constexpr const char* kUnfinished = "unfinished";

/// Leaves out what may differ between two invocations. The data is identified by its content, so
/// its files may move.
Hash hash_of(const Settings& settings) {
  Settings kept = settings;
  for (const auto& [key, setting] : settings.entries()) {
    if (is_execution_key(key) || is_path_key(key)) kept.erase(key);
  }
  return Hash().add(to_toml(kept));
}

std::string name_of(const Trial& trial) {
  const std::array<double, 2> manner{trial.share, trial.in_full ? 1.0 : 0.0};
  return fmt::format("{:016x}", hash_of(trial.settings).add(std::span(manner.data(), 2)).value());
}

}  // namespace

TrialStore::TrialStore(Collective& collective, const Request& request, const std::string& command,
                       std::string what)
    : collective_(collective),
      request_(request),
      what_(std::move(what)),
      console_(request.hooks.sink),
      directory_(directory_of(request) + (request.out.empty() ? '-' + command : "")) {}

void TrialStore::refuse_occupied_directory() {
  on_aggregator(collective_, [&] {
    const std::string place = directory_.path().string();
    if (const std::string file = directory_.file_of_a_run();
        !file.empty() && !file_exists(directory_ / kMemory))
      throw InputError(fmt::format("{} holds a run ({}); choose another --out", place, file));
    if (request_.resume || !file_exists(directory_ / kMemory)) return;
    throw InputError(fmt::format(
        "{} already holds a {} ({}); add --resume to go on with it, or choose another --out", place,
        what_, kMemory));
  });
}

void TrialStore::claim(const Preparation& prepared, const Settings& settings) {
  run_ = prepared.configuration().run;
  on_aggregator(collective_, [&] {
    directory_.claim();
    HungRankDetector::clear(directory_.path());
    const auto& prints = prepared.data().fingerprints;
    const std::string identity = fmt::format(
        "{} {:016x} {} {} {}", what_, hash_of(settings).value(), prints[0], prints[1], prints[2]);
    if (!file_exists(directory_ / kMemory)) return memory_.put_text("identity", identity);
    memory_ = read_snapshot(directory_ / kMemory, "search").content;
    if (memory_.text("identity") == identity) return;
    throw InputError(
        fmt::format("{} holds trials with other settings or data; choose another --out",
                    directory_.path().string()));
  });
  broadcast_object(collective_, memory_);
  tell(prepared.configuration().problem.name + ": " + describe(prepared.data()));
}

std::optional<std::vector<TrialResult>> TrialStore::results(const Data& data,
                                                            std::vector<Trial> trials,
                                                            const OnResult& on_result) {
  std::vector<Trial> unknown;
  for (Trial& trial : trials) {
    // The name of the file tells the data too, in case it outlives the book.
    trial.checkpoint =
        directory_ / kUnfinished /
        fmt::format("{}-{:016x}.h5", name_of(trial), Hash().add(memory_.text("identity")).value());
    if (!memory_.contains(name_of(trial) + "/steps")) unknown.push_back(trial);
  }
  const auto remember = [&](Index number, const TrialResult& result) {
    if (result.status == Status::kFailed) throw CollectiveError(result.status, result.message);
    on_result(unknown[number], result);
    keep(name_of(unknown[number]), result);
    on_aggregator(collective_, [&] { write_snapshot(directory_ / kMemory, "search", memory_); });
    std::error_code ignored;
    std::filesystem::remove(unknown[number].checkpoint, ignored);
  };
  const auto seconds_left = [&] {
    return run_.time_limit > 0 ? run_.time_limit - invocation_.seconds() : kUnbounded;
  };
  if (!run_trials(collective_, data, unknown, remember, seconds_left)) {
    on_aggregator(collective_, [&] {
      console_.answer(
          "Stopped; the trials so far are kept. The same command with --resume goes on.\n");
    });
    return std::nullopt;
  }
  std::error_code unless_empty;
  if (collective_.is_aggregator() && !unknown.empty())
    std::filesystem::remove(directory_ / kUnfinished, unless_empty);
  std::vector<TrialResult> all;
  all.reserve(trials.size());
  for (const Trial& trial : trials) all.push_back(kept(name_of(trial)));
  return all;
}

void TrialStore::tell(const std::string& line) {
  if (collective_.is_aggregator() && run_.progress) console_.say(line);
}

void TrialStore::keep(const std::string& name, const TrialResult& result) {
  memory_.put_scalar(name + "/steps", result.steps);
  if (result.status != Status::kFinished) {
    memory_.put_scalar(name + "/status", static_cast<Index>(result.status));
    return memory_.put_text(name + "/message", result.message);
  }
  History last;
  last.add(result.steps, 0, 0, result.metrics);
  last.save(memory_, name + "/metrics");
  if (result.curve.rows() > 0) result.curve.save(memory_, name + "/curve");
}

TrialResult TrialStore::kept(const std::string& name) const {
  if (memory_.contains(name + "/status"))
    return {static_cast<Status>(memory_.scalar<Index>(name + "/status")),
            memory_.text(name + "/message")};
  History last, curve;
  last.load(memory_, name + "/metrics");
  if (memory_.contains(name + "/curve/rows")) curve.load(memory_, name + "/curve");
  return {.steps = memory_.scalar<Index>(name + "/steps"),
          .metrics = last.last_metrics(),
          .curve = curve};
}

}  // namespace nestgrad
