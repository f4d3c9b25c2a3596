#include "base/periodic_timer.h"

#include <chrono>

namespace nestgrad {

PeriodicTimer::PeriodicTimer(double pause, std::function<void()> tick)
    : thread_([this, pause, tick = std::move(tick)] {
        std::unique_lock lock(mutex_);
        while (!ending_.wait_for(lock, std::chrono::duration<double>(pause),
                                 [this] { return ended_; })) {
          tick();
        }
      }) {}

PeriodicTimer::~PeriodicTimer() {
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  ending_.notify_one();
  thread_.join();
}

}  // namespace nestgrad
