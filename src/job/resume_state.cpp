#include "job/resume_state.h"

#include <fmt/core.h>

#include "base/file_access.h"
#include "base/text.h"
#include "checkpoint/snapshot_file.h"
#include "config/toml.h"
#include "job/provenance.h"
#include "loop/loop.h"

namespace nestgrad {
namespace {

/// Returns whether the directory's checkpoint holds only settings. Such a run was stopped while
/// loading, so overwriting it loses nothing.
bool holds_only_settings(const RunDirectory& directory) {
  try {
    return !has_begun(read_snapshot(directory / RunDirectory::kCheckpoint).content);
  } catch (const InputError&) {
    return false;
  }
}

bool is_vacant(const RunDirectory& directory) {
  return directory.file_of_a_run().empty() || holds_only_settings(directory);
}

/// Writes a checkpoint that holds only the given settings. The directory's files are discarded
/// first, so that an earlier run's checkpoint does not become the previous checkpoint of this run.
void write_settings_checkpoint(const ResumeState& resume, Index ranks, RunDirectory& directory) {
  directory.discard();
  directory.write_checkpoint(provenance(resume.given, ranks));
}

void refuse_occupied(const RunDirectory& directory) {
  if (is_vacant(directory)) return;
  throw InputError(
      fmt::format("{} already holds a run ({}); add --resume to go on with it, or "
                  "choose another --out",
                  directory.path().string(), directory.file_of_a_run()));
}

/// Throws an InputError if the directory holds the checkpoint or result of a different run. The
/// same run may overwrite its own files, when it starts again or restarts from an earlier step.
void refuse_other_run(const RunDirectory& directory, const Snapshot& provenance) {
  for (const char* name :
       {RunDirectory::kCheckpoint, RunDirectory::kPreviousCheckpoint, RunDirectory::kResult}) {
    Snapshot existing;
    try {
      existing = read_snapshot(directory / name).content;
    } catch (const InputError&) {
      continue;  // The file is missing or damaged, so nothing would be lost.
    }
    if (!has_begun(existing)) continue;
    if (is_same_run(existing, provenance)) return;
    throw InputError(
        fmt::format("{} holds another run; choose another --out", directory.path().string()));
  }
}

/// Throws an InputError if the user's own configuration file is the directory's config.toml. A run
/// rewrites that file, so the user's comments would be lost.
void refuse_overwriting_user_config(const Request& request, const RunDirectory& directory) {
  const FileAccess watched(directory.path());
  std::error_code ignored;
  if (std::filesystem::equivalent(request.subject, directory / RunDirectory::kConfig, ignored) &&
      !file_exists(directory / RunDirectory::kSummary) &&
      !file_exists(directory / RunDirectory::kCheckpoint)) {
    throw InputError(fmt::format("the run would overwrite {}; rename it, or choose another --out",
                                 request.subject));
  }
}

/// Gives a notice for each problem.* key whose value in the checkpoint differs from the value that
/// a `fresh` run would use. That happens when the user removes a key and then resumes.
void mention_kept_keys(const Configuration& fresh, const Settings& stored, const Notify& notify) {
  for (const Options::Declaration& option : fresh.options.declarations()) {
    const Setting* kept = stored.find(option.key);
    if (!is_within(option.key, "problem") || option.automatic || kept == nullptr ||
        kept->value == fresh.resolved().find(option.key)->value) {
      continue;
    }
    notify(fmt::format("keeping {} = {} from the checkpoint", option.key, to_toml(kept->value)));
  }
}

/// Returns the checkpoint that --resume or --restart asks for, and locks the directory if it
/// exists. With neither flag it only checks that the directory holds no run.
std::optional<FoundCheckpoint> find_checkpoint(const Request& request, RunDirectory& directory) {
  refuse_overwriting_user_config(request, directory);
  if (request.restart.empty() && !request.resume) {
    refuse_occupied(directory);
    return std::nullopt;
  }
  if (file_exists(directory.path())) directory.claim();
  if (!request.resume) return {{request.restart, read_snapshot(request.restart, "checkpoint"), {}}};
  std::optional<FoundCheckpoint> found = directory.newest_checkpoint();
  if (!found && request.subject.empty() && request.hooks.problem == nullptr &&
      request.overrides.find("problem.kind") == nullptr) {
    throw InputError(directory.path().string() +
                     " has no checkpoint, and no problem is named to start one");
  }
  return found;
}

/// If the command line replaces the solver of the configuration file, drops the file's options that
/// only the replaced solver has, with a notice for each.
Settings without_unused_options(Settings given, const Request& request, const Options& options,
                                const Notify& notify) {
  if (request.overrides.find("solver.kind") == nullptr) return given;
  Settings in_file = given_settings({.subject = request.subject, .hooks = request.hooks});
  const Setting* kind = in_file.find("solver.kind");
  if (kind == nullptr || kind->value == given.find("solver.kind")->value) return given;
  const Configuration original(in_file, request.hooks.problem);
  for (const auto& [key, setting] : in_file.entries()) {
    if (options.is_declared(key) || !original.options.is_declared(key)) continue;
    notify(fmt::format("{} is an option of {}, and goes unused", key, kind->value.text));
    given.erase(key);
  }
  return given;
}

}  // namespace

ResumeState find_resume_state(const Request& request, RunDirectory& directory,
                              const Notify& notify) {
  ResumeState resume{.directory_existed = file_exists(directory.path()),
                     .given = given_settings(request),
                     .found = find_checkpoint(request, directory)};
  auto& [directory_existed, given, found, stored, settings] = resume;
  if (found && !found->damage.empty()) notify(found->damage + "; falling back to the one before");
  if (found && !has_begun(found->stored.content)) {
    // That run was stopped while loading. Its settings are used only if the request names no
    // problem or file, and the run starts from the beginning.
    if (request.subject.empty())
      given = resumed_settings(stored_settings(found->stored.content), given);
    found.reset();
  }
  // A key that did not exist when the checkpoint was written takes its declared default. It is not
  // chosen from the data.
  if (found)
    stored =
        Configuration(stored_settings(found->stored.content), request.hooks.problem).resolved();
  settings = found ? resumed_settings(stored, given) : given;
  return resume;
}

void refuse_changed_run(const ResumeState& resume, const Configuration& configuration) {
  if (!resume.found) return;
  const FoundCheckpoint& found = *resume.found;
  refuse_changed_method(resume.stored, configuration.resolved(), found.path);
  const Index done = steps_done(found.stored.content);
  if (configuration.run.steps >= done) return;
  configuration.options.refuse("run.steps",
                               fmt::format("{} is already at step {}", found.path.string(), done));
}

Settings known_settings(Settings given, const Request& request, const Configuration& configuration,
                        const Notify& notify) {
  given = without_unused_options(std::move(given), request, configuration.options, notify);
  configuration.options.refuse_unknown_keys(given);
  if (request.with_last_train && !takes_file_for_each_group(given))
    notify("only the last --train counts; files that follow one --train are joined");
  return given;
}

void claim_directory(const Request& request, const ResumeState& resume, const Snapshot& provenance,
                     RunDirectory& directory, const Notify& notify) {
  const std::optional<FoundCheckpoint>& found = resume.found;
  // With --resume, an existing directory has been locked since the search for its checkpoint.
  const bool already_locked = request.resume && resume.directory_existed;
  directory.claim();
  // Otherwise another job may have written to the directory while this one was loading.
  if (!found && !already_locked) refuse_occupied(directory);
  if (!found || !request.resume) refuse_other_run(directory, provenance);
  if (!found && holds_only_settings(directory)) {
    write_settings_checkpoint(resume, provenance.scalar<Index>("run/ranks"), directory);
  }
  if (!found) return;
  if (!request.subject.empty())
    mention_kept_keys(Configuration(resume.given, request.hooks.problem), resume.stored, notify);
  notify(fmt::format("resuming from {}, at step {}", found->path.string(),
                     with_commas(steps_done(found->stored.content))));
}

bool save_settings_checkpoint(const ResumeState& resume, int ranks, RunDirectory& directory) {
  if (resume.found) return false;
  directory.claim();
  if (!is_vacant(directory)) return false;
  write_settings_checkpoint(resume, ranks, directory);
  return true;
}

}  // namespace nestgrad
