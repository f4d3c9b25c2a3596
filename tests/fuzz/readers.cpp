// libFuzzer's target: any bytes, as a data file and as a configuration, must give a result or an
// InputError. scripts/fuzz.sh builds and runs it.

#include <unistd.h>

#include <fstream>

#include "base/files.h"
#include "base/unicode.h"
#include "config/toml.h"
#include "data/data.h"
#include "data/diagnosis.h"
#include "data/table/relabel.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

void read_as_data(const std::string& path, bool time_series) {
  DataOptions options;
  options.train.path = options.test.path = path;
  options.needs = {
      .classes = !time_series, .time_series = time_series, .takes_sparse = !time_series};
  if (time_series) options.columns.label = "";
  if (!time_series) options.bad_rows = BadRowPolicy::kSkip;

  Data data = read_data(options, ignore_notice);
  SingleRank alone;
  fit_training_rows(alone, options, data.train, 0, data.train.rows, data.schema, ignore_notice);
  data.schema.prepare(data.test, Fences::Use::kScoring, ignore_notice);
  const Diagnosis diagnosis(data);
  static_cast<void>(diagnosis.description());
  static_cast<void>(diagnosis.likely_mistakes());
  if (!time_series) relabelled_table(data, std::vector<Index>(data.train.rows));
}

void allowing_refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    // That is the right answer to most bytes.
  }
}

void read_every_way(const std::string& bytes) {
  const Path path = std::filesystem::temp_directory_path() / ("input-" + std::to_string(getpid()));
  std::ofstream(path, std::ios::binary) << bytes;
  for (const bool time_series : {false, true})
    allowing_refusal([&] { read_as_data(path, time_series); });
  allowing_refusal([&] { to_toml(parse_toml(decode_text(bytes, path), path)); });
}

}  // namespace
}  // namespace nestgrad

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  nestgrad::read_every_way({bytes, size});
  return 0;
}
