#include "base/signals.h"

#include <atomic>

namespace nestgrad {
namespace {

std::atomic<bool> signal_received = false;
std::atomic<int> last_signal = 0;
std::atomic<void (*)(int)> previous_sigint_handler = nullptr;

void on_signal(int number) {
  const auto forward_to = previous_sigint_handler.load();
  if (last_signal.exchange(number) == SIGINT && number == SIGINT && forward_to != nullptr)
    forward_to(number);
  signal_received = true;
}

}  // namespace

StopSignals::StopSignals() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous_[i]);
  static_assert(kSignals.back() == SIGINT);
  const auto before =
      (previous_.back().sa_flags & SA_SIGINFO) != 0 ? SIG_DFL : previous_.back().sa_handler;
  if (before != on_signal)
    previous_sigint_handler = before == SIG_DFL || before == SIG_IGN ? nullptr : before;
}

StopSignals::~StopSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  signal_received = false;
  last_signal = 0;
}

bool StopSignals::received() { return signal_received; }

int StopSignals::number() { return last_signal; }

void StopSignals::relay() { signal_received = true; }

}  // namespace nestgrad
