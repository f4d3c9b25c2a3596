#include <fmt/format.h>

#include "checkpoint/run_directory.h"
#include "checkpoint/snapshot_file.h"
#include "cli/commands.h"
#include "job/provenance.h"
#include "loop/loop.h"
#include "report/console.h"

namespace nestgrad {
namespace {

std::string line(std::string_view name, const std::string& value) {
  return fmt::format("{:<11}{}\n", name, value);
}

std::string progress_of(const Snapshot& checkpoint, const Settings& settings) {
  std::string text = line("step", fmt::format("{} of {}", steps_done(checkpoint),
                                              settings.find("run.steps")->value.integer));
  for (const auto& [name, array] : checkpoint.arrays()) {
    const std::string phase = name.substr(0, name.find('/'));
    if (name != phase + "/step" || phase == kMainPhase) continue;
    text += line("also", fmt::format("{} at step {}", phase, checkpoint.scalar<Index>(name)));
  }
  text += line("time", clock_text(checkpoint.scalar<double>("timing/seconds")));
  History history;
  history.load(checkpoint);
  for (const Metric& metric : history.last_metrics()) {
    text += line("metric", fmt::format("{} = {:.6g} at step {}", metric.name, metric.value,
                                       history.last_step()));
  }
  return text;
}

/// Returns the description of a checkpoint or a result. `damage` is the warning about a newer
/// checkpoint that could not be read, or "".
std::string describe(const Path& path, const StoredSnapshot& stored, const std::string& damage) {
  const Snapshot& content = stored.content;
  const Settings settings = stored_settings(content);
  std::string text = line(
      "file", fmt::format("{} ({}, format {})", path.string(), stored.kind, stored.format_version));
  text += line("integrity", "sound: its content matches its checksum");
  if (!damage.empty()) text += line("warning", damage);
  text += line("problem", settings.find("problem.kind")->value.text);
  if (has_begun(content)) {
    text += line("solver", settings.find("solver.kind")->value.text);
    if (stored.kind == "checkpoint") text += progress_of(content, settings);
  } else {
    text += line("step", "0: it was stopped while loading");
  }
  text += line("made by",
               fmt::format("{}; {}; ranks: {}", content.text("run/build"),
                           content.text("run/instructions"), content.scalar<Index>("run/ranks")));
  return text + '\n' + content.text("run/config");
}

}  // namespace

std::string inspect(const std::string& path) {
  if (!std::filesystem::is_directory(path)) return describe(path, read_snapshot(path), {});
  const RunDirectory directory(path);
  if (const std::optional<FoundCheckpoint> found = directory.newest_checkpoint()) {
    return describe(found->path, found->stored, found->damage);
  }
  const Path result = directory / RunDirectory::kResult;
  if (file_exists(result)) return describe(result, read_snapshot(result), {});
  throw InputError(path + " holds no checkpoint and no result");
}

}  // namespace nestgrad
