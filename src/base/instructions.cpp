#include "base/instructions.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the mask of the Highway targets that are better than `limit`. Highway gives better
/// targets lower bits, so the mask of everything better than a target is its bit minus 1.
std::int64_t targets_beyond(std::string_view limit) {
  if (limit.empty() || limit == "avx512") return 0;
  if (limit == "avx2") return HWY_AVX2 - 1;
  if (limit == "sse4") return HWY_SSE4 - 1;
  if (limit == "portable") return HWY_STATIC_TARGET - 1;
  throw InputError(fmt::format(
      "NESTGRAD_INSTRUCTIONS is {}, but must be avx512, avx2, sse4 or portable", quote(limit)));
}

std::int64_t usable_targets() {
  static const std::int64_t targets = [] {
    const char* limit = std::getenv("NESTGRAD_INSTRUCTIONS");
    if (const std::int64_t unwanted = targets_beyond(limit != nullptr ? limit : "")) {
      hwy::DisableTargets(unwanted);
    }
    const std::int64_t left = hwy::SupportedTargets();
    // SupportedTargets() has just set the dispatch target without regard to the disabled targets,
    // so it is set again from those that are left.
    hwy::GetChosenTarget().Update(left);
    return left;
  }();
  return targets;
}

}  // namespace

void choose_instructions() { usable_targets(); }

bool may_use_avx2() { return (usable_targets() & HWY_AVX2) != 0; }

}  // namespace nestgrad
