#pragma once

#include <functional>

#include "base/stopwatch.h"

namespace nestgrad {

/// While one exists, long work on this thread is given up as soon as that is `wanted`. Work that
/// takes under half a second is left to finish.
class Interruptible {
 public:
  explicit Interruptible(std::function<bool()> wanted);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend void interruption_point();

  std::function<bool()> wanted_;
  Stopwatch watch_;
  Interruptible* outer_;
};

/// For long loops: throws an Error of Status::kStopped if the work is to be given up.
void interruption_point();

}  // namespace nestgrad
