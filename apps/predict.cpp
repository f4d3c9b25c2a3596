#include <fmt/core.h>

#include "applications/model_file.h"
#include "commands.h"
#include "core/text.h"
#include "data/reader.h"
#include "job/provenance.h"
#include "report/console.h"
#include "storage/run_directory.h"
#include "storage/snapshot_file.h"

namespace nestgrad {
namespace {

namespace fs = std::filesystem;

Path result_of(const Path& run) {
  if (!fs::is_directory(run)) return run;
  Path result = run / RunDirectory::kResult;
  if (file_exists(result)) return result;
  throw InputError(
      fmt::format("{} has no result.h5, which a run writes when it finishes", run.string()));
}

/// The run's own options for reading, but for those that described its files.
DataOptions reading_options(const Snapshot& result, const Settings& overrides) {
  Settings settings = stored_settings(result);
  settings.erase("data.header");
  settings.overlay(overrides);
  Options options(settings);
  auto data = read_options<DataOptions>(options);
  for (const auto& [key, setting] : overrides.entries()) {
    if (key != "data.header" && key != "data.missing") {
      options.refuse(key, "predict takes only data.header and data.missing");
    }
  }
  return data;
}

}  // namespace

std::string predict(const std::string& run, const std::string& data, const Settings& overrides,
                    const std::string& out) {
  const Path result_path = result_of(run);
  std::error_code ignored;
  if (fs::equivalent(out, data, ignored) || fs::equivalent(out, result_path, ignored)) {
    throw InputError(fmt::format("--out {} would overwrite an input", out));
  }
  const Snapshot result = read_snapshot(result_path, "result").content;
  const TrainedModel model = TrainedModel::load(result);
  Console console;
  const Notify notify = [&](const std::string& notice) { console.say("note: " + notice); };
  Dataset rows =
      Reader(reading_options(result, overrides), notify, model.schema.columns, model.schema.shape)
          .read({.key = "DATA", .path = data});
  model.schema.fill_missing(rows, notify);

  std::string table = model.predictions_csv(rows);
  if (out.empty()) return table;
  if (Path(out).has_parent_path()) fs::create_directories(Path(out).parent_path(), ignored);
  const fs::file_status target = fs::symlink_status(out, ignored);
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    write_in_place(out, table);  // A rename would replace the link, pipe or device itself.
  } else {
    replace_file(out, table);
  }
  console.say(fmt::format("Wrote {} to {}", count_of(rows.rows, "prediction"), out));
  return {};
}

}  // namespace nestgrad
