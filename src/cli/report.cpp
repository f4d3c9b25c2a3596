#include <fmt/core.h>

#include "checkpoint/run_directory.h"
#include "cli/commands.h"
#include "data/formats/file_bytes.h"
#include "report/page.h"

namespace nestgrad {
namespace {

RunRecord record_of(const std::string& path) {
  const RunDirectory directory(path);
  if (!file_exists(directory / RunDirectory::kSummary)) {
    throw InputError(path + " is not a run's directory: it has no summary.json");
  }
  const auto text = [&](const char* name) {
    return file_exists(directory / name) ? read_bytes(directory / name) : "";
  };
  const Path result = directory / RunDirectory::kResult;
  return {path, text(RunDirectory::kSummary), text(RunDirectory::kMetrics),
          text(RunDirectory::kConfig),
          file_exists(result) ? read_snapshot(result, "result").content : Snapshot()};
}

}  // namespace

std::string write_report(const CommandLine& line) {
  std::vector<RunRecord> runs;
  runs.reserve(line.runs.size());
  for (const std::string& path : line.runs) runs.push_back(record_of(path));
  Path out = line.request.out;
  if (out.empty()) out = Path(runs.size() == 1 ? line.runs[0] : "") / RunDirectory::kReport;
  write_output(out, report_page(runs));
  return fmt::format("Wrote {}\n", out.string());
}

}  // namespace nestgrad
