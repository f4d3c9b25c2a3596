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
class Backstop {
 public:
  explicit Backstop(double seconds)
      : timer_(seconds, [] {
          print_error(
              "a rank is missing (cluster.timeout), and the run's directory does not answer");
          std::_Exit(static_cast<int>(Status::kFailed));
        }) {}

 private:
  PeriodicTimer timer_;
};

/// The function that the watchdog's thread calls periodically, to measure the current wait.
class Watch {
 public:
  Watch(const std::atomic<std::uint64_t>& changes, double timeout,
        std::shared_ptr<const HungRankDetector> detector)
      : changes_(changes), timeout_(timeout), detector_(std::move(detector)) {}

  double pause() const { return std::clamp(timeout_ / 50, 0.01, 0.5); }

  void operator()() {
    // A long gap between two calls means that this process was suspended, perhaps together with all
    // the others. Such a gap must not count towards the timeout.
    const double passed = std::min(std::exchange(since_tick_, {}).seconds(), 4 * pause());
    const std::uint64_t now = changes_;
    const bool same_wait = std::exchange(seen_, now) == now && now % 2 == 1;
    waited_ = same_wait ? waited_ + passed : 0;
    if (waited_ >= timeout_) give_up();

    const bool long_wait = waited_ >= timeout_ / 2;
    if (!detector_ || std::exchange(answered_, long_wait) == long_wait) return;
    const Backstop backstop(timeout_ + 5);
    long_wait ? detector_->answer() : detector_->withdraw();
  }

 private:
  [[noreturn]] void give_up() const {
    const Backstop backstop(timeout_ + 5);
    if (!detector_) {
      print_error(fmt::format("a rank on {} waited {:g} s (cluster.timeout) for the others",
                              host_name(), timeout_));
    } else if (const std::optional<std::string> verdict = detector_->verdict(timeout_)) {
      print_error(*verdict);
      detector_->close();
    }
    std::_Exit(static_cast<int>(Status::kFailed));
  }

  const std::atomic<std::uint64_t>& changes_;
  double timeout_;
  std::shared_ptr<const HungRankDetector> detector_;
  Stopwatch since_tick_;
  std::uint64_t seen_ = 0;
  double waited_ = 0;
  bool answered_ = false;
};

}  // namespace

Watchdog::Watchdog() = default;
Watchdog::~Watchdog() = default;

void Watchdog::arm(double timeout, std::shared_ptr<const HungRankDetector> detector) {
  timer_.reset();
  if (!(timeout > 0)) return;
  const Watch watch(changes_, timeout, std::move(detector));
  timer_ = std::make_unique<PeriodicTimer>(watch.pause(), watch);
}

}  // namespace nestgrad
