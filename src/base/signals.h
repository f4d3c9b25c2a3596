#pragma once

#include <array>
#include <csignal>

namespace nestgrad {

/// While one exists, SIGUSR1, SIGTERM and SIGINT only ask for a checkpoint and a stop. A second
/// signal does no more than the first, because launchers can deliver one request twice; but a
/// second SIGINT also goes to any handler that the program had, such as Python's.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static bool received();
  /// The last signal; 0 if there was none, or only another rank's.
  static int number();
  /// Takes another rank's signal as this one's.
  static void relay();

 private:
  static constexpr std::array kSignals{SIGUSR1, SIGTERM, SIGINT};
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace nestgrad
