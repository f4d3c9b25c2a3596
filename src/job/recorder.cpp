#include "job/recorder.h"

#include <fmt/core.h>

#include "base/hash.h"
#include "base/text.h"
#include "checkpoint/snapshot_file.h"
#include "config/toml.h"
#include "data/formats/file_bytes.h"
#include "data/usable_rows.h"
#include "job/provenance.h"
#include "job/threads.h"
#include "model/prediction/reasons.h"
#include "nn/model_options.h"
#include "report/page.h"
#include "report/summary.h"
#include "solvers/method_name.h"

namespace nestgrad {
namespace {

/// Returns the message that says where a run stopped, and how to resume it.
std::string stop_text(const EmbeddingHooks& hooks, const std::string& position,
                      const RunDirectory& directory) {
  if (!hooks.keeps_files) return fmt::format("Stopped at {}.\n", position);
  const std::string place = shell_word(directory.path().string());
  return fmt::format("Stopped with a checkpoint at {}. To go on: {}\n", position,
                     hooks.command.empty() ? "resume from " + place
                                           : hooks.command + " run --resume --out " + place);
}

/// Returns `outcome` with its status and the names of the problem and the solver filled in.
Outcome with_names(Outcome outcome, const Configuration& configuration,
                   std::optional<Status> status) {
  outcome.status = status;
  outcome.problem = configuration.problem.name;
  outcome.solver = configuration.resolved().text("solver.kind");
  outcome.method = method_name(configuration.resolved());
  return outcome;
}

std::string hash_text(const std::string& content) {
  return fmt::format("{:016x}", Hash().add(content).value());
}

/// The name under which a result keeps the hash of a file that the user may edit.
std::string hash_name(const std::string& file) { return "run/written/" + file; }

/// Returns whether a file is as the run of the result beside it wrote it.
bool is_unedited(const Path& path, const std::string& content) {
  try {
    const Snapshot result =
        read_snapshot(path.parent_path() / RunDirectory::kResult, "result").content;
    return result.text(hash_name(path.filename())) == hash_text(content);
  } catch (const Error&) {
    return false;
  }
}

/// Renames review.csv, for example, to the first vacant name of review.1.csv, review.2.csv and so
/// on, unless it has this content already or was never edited.
void set_aside_if_edited(const Path& path, const std::string& content) {
  if (!file_exists(path)) return;
  if (const std::string old = read_bytes(path); old == content || is_unedited(path, old)) return;
  Path vacant;
  for (int number = 1; vacant.empty() || file_exists(vacant); ++number)
    vacant = Path(path).replace_extension(std::to_string(number) + path.extension().string());
  std::filesystem::rename(path, vacant);
}

}  // namespace

void Recorder::begin(const Loop& loop) {
  replace_file(directory_ / RunDirectory::kConfig, to_toml(settings_));
  replace_file(directory_ / RunDirectory::kMetrics, metrics_csv(loop.history(), 0));
  const Data& data = prepared_.data();
  const std::string skipped = skipped_csv({&data.train, &data.validation, &data.test});
  if (!skipped.empty()) replace_file(directory_ / RunDirectory::kSkipped, skipped);
  write_summary(outcome_of(loop, std::nullopt));
  if (!configuration_.run.progress) return;
  console_.say(configuration_.problem.name + ": " +
               describe(prepared_.data(), configuration_.data.needs));
  const std::string hint =
      idle_cores_hint(configuration_, prepared_.data().schema, prepared_.placements());
  if (!hint.empty() && !hooks_.command.empty()) console_.say("hint: " + hint);
}

void Recorder::on_checkpoint(Snapshot snapshot) {
  snapshot.merge(provenance_);
  notes_.save(snapshot);
  directory_.write_checkpoint(snapshot);
  saved_step_ = steps_done(snapshot);
  if (hooks_.on_checkpoint) hooks_.on_checkpoint(saved_step_);
}

bool Recorder::on_metrics(const History& history) {
  directory_.append(RunDirectory::kMetrics, metrics_csv(history, history.rows() - 1));
  console_.set_headline(history.last_metrics());
  return !hooks_.on_metrics || hooks_.on_metrics(history.last_step(), history.last_metrics());
}

/// The run ends after `steps` steps, which may be fewer than planned. Its settings are rewritten as
/// those of a run of that fixed length, so that running its config.toml repeats it exactly.
void Recorder::on_length(Index steps) {
  settings_.set("run.steps", steps);
  settings_.set("run.early_stop", false);
  provenance_ = provenance(settings_, prepared_.data(), std::ssize(prepared_.placements()));
  replace_file(directory_ / RunDirectory::kConfig, to_toml(settings_));
}

void Recorder::on_step(const Phase& phase, Index steps_done) {
  if (configuration_.run.progress) console_.progress(phase, steps_done);
}

void Recorder::finish(const Loop& loop, Plan& plan) {
  const Stopwatch concluding;
  Findings findings = plan.conclude();
  Outcome outcome = outcome_of(loop, Status::kFinished);
  for (RankTime& time : outcome.times) time.evaluation += concluding.seconds();
  for (const Metric& metric : findings.revised) {
    const auto earlier = std::ranges::find(outcome.metrics, metric.name, &Metric::name);
    if (earlier == outcome.metrics.end()) {
      outcome.metrics.push_back(metric);
    } else {
      *earlier = metric;
    }
  }
  // A metric whose name extends another's is placed after that metric, as test_auc_low is after
  // test_auc. The experiment's other metrics come first.
  std::ranges::reverse(findings.metrics);
  for (const Metric& metric : findings.metrics) {
    const auto parent = std::ranges::find_if(outcome.metrics, [&](const Metric& other) {
      return metric.name.starts_with(other.name + '_');
    });
    outcome.metrics.insert(parent == outcome.metrics.end() ? outcome.metrics.begin() : parent + 1,
                           metric);
  }
  outcome.metrics.insert(outcome.metrics.end(), findings.details.begin(), findings.details.end());
  outcome.answer = findings.answer;
  outcome.advice = findings.advice;
  if (!notes_.leak.empty()) {
    outcome.advice =
        "Do not trust these figures before you have checked this: " + notes_.leak + '.';
  }
  outcome.notes = findings.notes;
  if (configuration_.run.early_stop && loop.length() == configuration_.run.steps) {
    outcome.notes.emplace_back(
        "The run took all its steps without levelling off; a larger --steps, with --resume, goes "
        "on.");
  }
  if (configuration_.run.baselines) {
    outcome.baselines.insert(outcome.baselines.end(), findings.baselines.begin(),
                             findings.baselines.end());
  }
  // The notes on the data have been printed already.
  const std::string closing = summary_text(outcome, findings.remarks);
  outcome.notes.insert(outcome.notes.end(), notes_.all().begin(), notes_.all().end());
  add_reference_rows(findings.result);
  save_figures(findings.figures, findings.result);
  findings.result.merge(provenance_);
  // A file for editing is replaced while the earlier result can still tell whether it was edited.
  for (const Findings::File& file : findings.files) {
    if (!file.is_for_editing) continue;
    const Path path = directory_ / file.name.c_str();
    set_aside_if_edited(path, file.content);
    replace_file(path, file.content);
    findings.result.put_text(hash_name(file.name), hash_text(file.content));
  }
  directory_.write(RunDirectory::kResult, "result", findings.result);
  std::vector<std::string> names;
  for (const Findings::File& file : findings.files) {
    if (!file.is_for_editing) replace_file(directory_ / file.name.c_str(), file.content);
    names.push_back(file.name);
  }
  if (file_exists(directory_ / RunDirectory::kSkipped)) names.emplace_back(RunDirectory::kSkipped);
  const RunRecord record(hooks_.keeps_files ? directory_.path().string() : outcome.problem,
                         summary_json(outcome), metrics_csv(loop.history(), 0), to_toml(settings_),
                         findings.result);
  replace_file(directory_ / RunDirectory::kReport, report_page({&record, 1}));
  // The summary is written last, so that its status "finished" means that every file is there.
  write_summary(outcome);

  names.insert(names.end(), {RunDirectory::kReport, RunDirectory::kResult, RunDirectory::kMetrics,
                             RunDirectory::kSummary});
  console_.answer('\n' + closing + diagnostics_text(outcome, verbose_));
  if (hooks_.keeps_files)
    console_.answer(fmt::format("\nIn {}: {}\n", directory_.path().string(), join(names)));
}

void Recorder::stop(const Loop& loop) {
  const Outcome outcome = outcome_of(loop, Status::kStopped);
  write_summary(outcome);
  console_.answer(diagnostics_text(outcome, verbose_) + '\n' +
                  stop_text(hooks_, outcome.position, directory_));
}

std::string Recorder::fail(const Loop& loop, const Error& error) {
  std::string message = error.what();
  if (error.status() == Status::kDiverged) {
    message += hooks_.command.empty() ? "; try smaller step sizes"
                                      : "; try smaller step sizes, with another --out";
    if (hooks_.keeps_files && file_exists(directory_ / RunDirectory::kCheckpoint)) {
      message +=
          fmt::format(". The last sound checkpoint{} is kept in {}",
                      saved_step_ < 0 ? "" : fmt::format(", of the solver's step {},", saved_step_),
                      directory_.path().string());
    }
  }
  try {
    Outcome outcome = outcome_of(loop, error.status());
    outcome.message = message;
    write_summary(outcome);
  } catch (const std::exception&) {
    // The original failure may be the disk's, and that is the error to report.
  }
  // If the input turns out to be bad before the solver's first step, the run's files are removed,
  // so that the corrected command can use the same directory.
  if (error.status() == Status::kBadInput && loop.outcome(false).steps == 0) directory_.discard();
  return message;
}

Outcome Recorder::outcome_of(const Loop& loop, std::optional<Status> status) const {
  Outcome outcome = with_names(loop.outcome(status == Status::kFinished), configuration_, status);
  outcome.placements = prepared_.placements();
  outcome.notes = notes_.all();
  return outcome;
}

void Recorder::add_reference_rows(Snapshot& result) const {
  if (!result.contains("model/kind")) return;
  const Data& data = prepared_.data();
  // The schema's means are all that a linear model needs.
  if (ModelOptions{result.text("model/kind")}.is_linear()) return;
  ReferenceRows(data.schema, data.train).save(result);
}

void Recorder::write_summary(const Outcome& outcome) const {
  replace_file(directory_ / RunDirectory::kSummary, summary_json(outcome));
}

void record_stop_while_loading(const EmbeddingHooks& hooks, const RunDirectory& directory,
                               Console& console, const Configuration& configuration, int ranks,
                               bool saved) {
  if (!saved) return console.answer(kStoppedWhileLoading);
  Outcome outcome = with_names({}, configuration, Status::kStopped);
  outcome.ranks = ranks;
  replace_file(directory / RunDirectory::kSummary, summary_json(outcome));
  console.answer(stop_text(hooks, "the start, while loading", directory));
}

void record_timeout(const Path& directory, const std::string& lock_signature,
                    const std::string& message) {
  if (DirectoryLock::is_taken_over(directory, lock_signature)) return;
  const Path summary = directory / RunDirectory::kSummary;
  if (const auto failed = failed_summary_json(read_bytes(summary), message))
    replace_file(summary, *failed);
}

}  // namespace nestgrad
