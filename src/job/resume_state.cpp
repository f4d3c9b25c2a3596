#include "job/resume_state.h"

#include <fmt/core.h>

#include "base/text.h"
#include "checkpoint/snapshot_file.h"
#include "config/toml.h"
#include "job/provenance.h"
#include "loop/loop.h"

namespace nestgrad {
namespace {

/// A run that was stopped before it began leaves nothing to lose.
bool holds_settings_alone(const RunDirectory& directory) {
  try {
    return !has_begun(read_snapshot(directory / RunDirectory::kCheckpoint).content);
  } catch (const InputError&) {
    return false;
  }
}

bool is_vacant(const RunDirectory& directory) {
  return directory.file_of_a_run().empty() || holds_settings_alone(directory);
}

/// Without keeping an earlier run's as the previous checkpoint.
void write_settings_alone(const ResumeState& resume, Index ranks, RunDirectory& directory) {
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

/// A run may start again or go back, but must not overwrite another's checkpoint or answer.
void refuse_other_run(const RunDirectory& directory, const Snapshot& provenance) {
  for (const char* name :
       {RunDirectory::kCheckpoint, RunDirectory::kPreviousCheckpoint, RunDirectory::kResult}) {
    Snapshot resident;
    try {
      resident = read_snapshot(directory / name).content;
    } catch (const InputError&) {
      continue;  // There is nothing sound to lose.
    }
    if (!has_begun(resident)) continue;
    if (is_same_run(resident, provenance)) return;
    throw InputError(
        fmt::format("{} holds another run; choose another --out", directory.path().string()));
  }
}

/// A run's config.toml is rewritten, and a user's own would lose its comments.
void refuse_own_configuration(const Request& request, const RunDirectory& directory) {
  std::error_code ignored;
  if (std::filesystem::equivalent(request.subject, directory / RunDirectory::kConfig, ignored) &&
      !file_exists(directory / RunDirectory::kSummary) &&
      !file_exists(directory / RunDirectory::kCheckpoint)) {
    throw InputError(fmt::format("the run would overwrite {}; rename it, or choose another --out",
                                 request.subject));
  }
}

/// A key that was taken out of a file or a command keeps the checkpoint's value.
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

std::optional<FoundCheckpoint> find_checkpoint(const Request& request, RunDirectory& directory) {
  refuse_own_configuration(request, directory);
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

/// Choosing another solver on the command line drops the file's options for the file's solver.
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
    // Nothing was done with its settings, so they serve only if no others are named.
    if (request.subject.empty())
      given = resumed_settings(stored_settings(found->stored.content), given);
    found.reset();
  }
  // A key that is newer than the checkpoint takes its option's own default, and is not chosen.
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
  return given;
}

void claim_directory(const Request& request, const ResumeState& resume, const Snapshot& provenance,
                     RunDirectory& directory, const Notify& notify) {
  const std::optional<FoundCheckpoint>& found = resume.found;
  // A directory that was there is locked since the checkpoint was sought.
  const bool watched = request.resume && resume.directory_existed;
  directory.claim();
  if (!found && !watched) refuse_occupied(directory);  // Another job may have been here meanwhile.
  if (!found || !request.resume) refuse_other_run(directory, provenance);
  if (!found && holds_settings_alone(directory)) {
    write_settings_alone(resume, provenance.scalar<Index>("run/ranks"), directory);
  }
  if (!found) return;
  if (!request.subject.empty())
    mention_kept_keys(Configuration(resume.given, request.hooks.problem), resume.stored, notify);
  notify(fmt::format("resuming from {}, at step {}", found->path.string(),
                     with_commas(steps_done(found->stored.content))));
}

bool save_settings_alone(const ResumeState& resume, int ranks, RunDirectory& directory) {
  if (resume.found) return false;
  directory.claim();
  if (!is_vacant(directory)) return false;
  write_settings_alone(resume, ranks, directory);
  return true;
}

}  // namespace nestgrad
