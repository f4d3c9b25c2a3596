#pragma once

#include <algorithm>

#include "checkpoint/state_list.h"

namespace nestgrad {

/// Measures steps per second, counting only the time in the steps and not evaluation or
/// checkpoints.
class ThroughputMeter {
 public:
  void add_step(double seconds) {
    ++steps_;
    seconds_ += seconds;
    // The first step has no old point to evaluate, so its speed would overstate the peak.
    if (steps_ == 1) return;
    ++stretch_steps_;
    stretch_seconds_ += seconds;
    if (stretch_seconds_ < kShortestStretch) return;
    peak_ = std::max(peak_, static_cast<double>(stretch_steps_) / stretch_seconds_);
    stretch_steps_ = 0;
    stretch_seconds_ = 0;
  }

  double mean() const { return seconds_ > 0 ? static_cast<double>(steps_) / seconds_ : 0; }
  /// The speed of the fastest stretch of consecutive steps that took at least kShortestStretch
  /// seconds. It is the mean speed until there has been such a stretch.
  double peak() const { return peak_ > 0 ? peak_ : mean(); }

  void state(StateList& list) {
    list("steps", steps_);
    list("step_seconds", seconds_);
    list("peak_steps_per_second", peak_);
  }

 private:
  static constexpr double kShortestStretch = 0.05;

  Index steps_ = 0;
  double seconds_ = 0;
  double peak_ = 0;
  Index stretch_steps_ = 0;
  double stretch_seconds_ = 0;
};

}  // namespace nestgrad
