#pragma once

#include <array>
#include <csignal>

namespace nestgrad {

/// Catches SIGUSR1, SIGTERM and SIGINT for the lifetime of this object, and only records them, so
/// that the run can write a checkpoint and stop cleanly.
///
/// A repeated signal does not kill the process, because launchers can deliver one request twice.
/// However, a second SIGINT is also forwarded to the handler that was installed before, if there
/// was one, such as Python's.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Returns whether a signal has arrived, or relay() has been called.
  static bool received();
  /// Returns the number of the last signal that this process received, or 0 if it received none.
  static int number();
  /// Makes received() true, because another rank has received a signal.
  static void relay();

 private:
  static constexpr std::array kSignals{SIGUSR1, SIGTERM, SIGINT};
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace nestgrad
