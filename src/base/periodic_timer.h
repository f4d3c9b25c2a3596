#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace nestgrad {

/// While one exists, a thread of its own calls `tick` after each pause of so many seconds.
class PeriodicTimer {
 public:
  PeriodicTimer(double pause, std::function<void()> tick);
  PeriodicTimer(const PeriodicTimer&) = delete;
  PeriodicTimer& operator=(const PeriodicTimer&) = delete;
  /// Waits for a call that is under way.
  ~PeriodicTimer();

 private:
  std::mutex mutex_;
  std::condition_variable ending_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace nestgrad
