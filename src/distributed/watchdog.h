#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/stopwatch.h"

namespace nestgrad {

class HungRankDetector;
class PeriodicTimer;

/// Times a rank's waits for the others. Once armed, it ends the process, with a message and status
/// 1, when one wait lasts too long: a collective call that hangs cannot be taken back.
class Watchdog {
 public:
  static constexpr double kDefaultTimeout = 300;

  /// One wait. Waits do not overlap.
  class Wait {
   public:
    explicit Wait(Watchdog& dog) : dog_(dog), timed_(dog.waited_) { ++dog_.changes_; }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { ++dog_.changes_; }

   private:
    Watchdog& dog_;
    Timed timed_;
  };

  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// A timeout of 0 disarms it. With a roll call, the message names the missing ranks.
  void arm(double timeout, std::shared_ptr<const HungRankDetector> detector = {});
  /// The seconds of all waits so far.
  double waited() const { return waited_; }

 private:
  double waited_ = 0;
  /// Odd during a wait.
  std::atomic<std::uint64_t> changes_ = 0;
  std::unique_ptr<PeriodicTimer> timer_;
};

}  // namespace nestgrad
