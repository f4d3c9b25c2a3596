#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace nestgrad {

/// Calls `tick` repeatedly on a background thread until this object is destroyed. The thread waits
/// `pause` seconds before each call.
class PeriodicTimer {
 public:
  PeriodicTimer(double pause, std::function<void()> tick);
  PeriodicTimer(const PeriodicTimer&) = delete;
  PeriodicTimer& operator=(const PeriodicTimer&) = delete;
  /// Stops the thread, after waiting for any call of `tick` that is in progress.
  ~PeriodicTimer();

 private:
  std::mutex mutex_;
  std::condition_variable ending_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace nestgrad
