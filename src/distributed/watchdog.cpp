#include "distributed/watchdog.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/periodic_timer.h"
#include "distributed/failure.h"
#include "distributed/hung_rank_detector.h"

namespace nestgrad {
namespace {

/// Ends the process unless this object is destroyed within `seconds`. It guards the
/// HungRankDetector's file operations, because the file system may have hung as well.
class ExitTimer {
 public:
  explicit ExitTimer(double seconds)
      : timer_(seconds, [] {
          print_error(
              "a rank is missing (cluster.timeout), and the run's directory does not answer");
          std::_Exit(static_cast<int>(Status::kFailed));
        }) {}

 private:
  PeriodicTimer timer_;
};

/// The function that the watchdog's thread calls periodically, to measure the current wait.
class WaitMonitor {
 public:
  WaitMonitor(const std::atomic<std::uint64_t>& transitions, double timeout,
              std::shared_ptr<const HungRankDetector> detector)
      : transitions_(transitions), timeout_(timeout), detector_(std::move(detector)) {}

  double poll_seconds() const { return std::clamp(timeout_ / 50, 0.01, 0.5); }

  void operator()() {
    // A long gap between two calls means that this process was suspended, perhaps together with all
    // the others. Such a gap must not count towards the timeout.
    const double passed = std::min(std::exchange(since_tick_, {}).seconds(), 4 * poll_seconds());
    const std::uint64_t now = transitions_;
    const bool same_wait = std::exchange(seen_, now) == now && now % 2 == 1;
    waited_ = same_wait ? waited_ + passed : 0;
    if (waited_ >= timeout_) give_up();

    const bool long_wait = waited_ >= timeout_ / 2;
    if (!detector_ || std::exchange(marked_, long_wait) == long_wait) return;
    const ExitTimer exit_timer(timeout_ + 5);
    long_wait ? detector_->mark_waiting() : detector_->unmark_waiting();
  }

 private:
  [[noreturn]] void give_up() const {
    const ExitTimer exit_timer(timeout_ + 5);
    if (!detector_) {
      print_error(fmt::format("a rank on {} waited {:g} s (cluster.timeout) for the others",
                              host_name(), timeout_));
    } else if (const std::optional<std::string> message = detector_->diagnose(timeout_)) {
      print_error(*message);
      detector_->mark_reported();
    }
    std::_Exit(static_cast<int>(Status::kFailed));
  }

  const std::atomic<std::uint64_t>& transitions_;
  double timeout_;
  std::shared_ptr<const HungRankDetector> detector_;
  Stopwatch since_tick_;
  std::uint64_t seen_ = 0;
  double waited_ = 0;
  bool marked_ = false;
};

}  // namespace

Watchdog::Watchdog() = default;
Watchdog::~Watchdog() = default;

void Watchdog::arm(double timeout, std::shared_ptr<const HungRankDetector> detector) {
  timer_.reset();
  if (!(timeout > 0)) return;
  const WaitMonitor monitor(transitions_, timeout, std::move(detector));
  timer_ = std::make_unique<PeriodicTimer>(monitor.poll_seconds(), monitor);
}

}  // namespace nestgrad
