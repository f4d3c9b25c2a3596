#include "job/provenance.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/toml.h"
#include "job/configuration.h"
#include "math/libm_fingerprint.h"
#include "nestgrad/core/error.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {
namespace {

constexpr std::array<const char*, 4> kSets{"train", "validation", "test", "reviewed"};

std::string fingerprint_in(const Snapshot& snapshot, const std::string& set) {
  return set == "reviewed" && !snapshot.contains("run/data/" + set)
             ? ""
             : snapshot.text("run/data/" + set);
}

}  // namespace

const char* version() { return NESTGRAD_VERSION; }

Snapshot provenance(const Settings& resolved, const Data& data, Index ranks) {
  Snapshot record = provenance(resolved, ranks);
  for (std::size_t set = 0; set < kSets.size(); ++set) {
    if (data.fingerprints[set].empty()) continue;
    record.put_text(std::string("run/data/") + kSets[set], data.fingerprints[set]);
  }
  return record;
}

Snapshot provenance(const Settings& given, Index ranks) {
  Snapshot record;
  record.put_text("run/config", to_toml(given));
  record.put_text("run/build", fmt::format("nestgrad {}, compiler {}, libm {}", version(),
                                           __VERSION__, libm_fingerprint()));
  record.put_text("run/instructions", instruction_set());
  const Setting* threads = given.find("run.threads");
  record.put_scalar<Index>("run/threads",
                           threads != nullptr ? std::max<Index>(1, threads->value.integer) : 1);
  record.put_scalar<Index>("run/ranks", ranks);
  return record;
}

bool has_begun(const Snapshot& checkpoint) { return checkpoint.contains("run/data/train"); }

Settings stored_settings(const Snapshot& stored) {
  Settings settings = parse_toml(stored.text("run/config"), "");
  // A run of format 1 has no such keys, and must keep the features and the arithmetic with which it
  // began.
  if (has_begun(stored) && settings.find("data.train") != nullptr) {
    settings.choose("data.rules", 1);
    settings.choose("data.encoder", "none");
    if (settings.find("model.kind") != nullptr && settings.find("model.precision") == nullptr)
      settings.set("model.precision", "float32");
  }
  return settings;
}

void compare_provenance(const Snapshot& checkpoint, const std::string& checkpoint_path,
                        const Snapshot& now, bool reproducible, const Notify& notify) {
  for (const std::string set : kSets) {
    if (fingerprint_in(checkpoint, set) == fingerprint_in(now, set)) continue;
    if (stored_settings(now).find("data.train") == nullptr) {
      throw InputError(fmt::format("{} is of another problem ({}), and this is {}", checkpoint_path,
                                   fingerprint_in(checkpoint, set), fingerprint_in(now, set)));
    }
    throw InputError(fmt::format("{} is a checkpoint of other data: the rows of data.{} differ",
                                 checkpoint_path, set));
  }
  const auto mention = [&](const char* what, const auto& before, const auto& after) {
    if (before == after) return;
    notify(fmt::format("the {} was {} and is now {}, so results will differ by rounding", what,
                       before, after));
  };
  mention("build", checkpoint.text("run/build"), now.text("run/build"));
  mention("instruction set", checkpoint.text("run/instructions"), now.text("run/instructions"));
  mention("number of threads", checkpoint.scalar<Index>("run/threads"),
          now.scalar<Index>("run/threads"));
  if (reproducible) return;
  mention("number of ranks", checkpoint.scalar<Index>("run/ranks"), now.scalar<Index>("run/ranks"));
}

bool is_same_run(const Snapshot& one, const Snapshot& other) {
  try {
    refuse_changed_method(stored_settings(one), stored_settings(other), "");
  } catch (const InputError&) {
    return false;
  }
  return std::all_of(kSets.begin(), kSets.end(), [&](const char* set) {
    return fingerprint_in(one, set) == fingerprint_in(other, set);
  });
}

}  // namespace nestgrad
