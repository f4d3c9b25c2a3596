#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace nestgrad {

/// While one exists, a thread of its own calls `tick` after each pause of so many seconds.
class Ticker {
 public:
  Ticker(double pause, std::function<void()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  /// Waits for a call that is under way.
  ~Ticker();

 private:
  std::mutex mutex_;
  std::condition_variable ending_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace nestgrad
