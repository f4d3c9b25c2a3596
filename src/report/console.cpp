#include "report/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "base/text.h"

namespace nestgrad {
namespace {

constexpr double kRedrawInterval = 0.1, kFirstLogInterval = 0.25, kLongestLogInterval = 60;

std::size_t terminal_width() {
  winsize window{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

}  // namespace

Console::Console(Sink sink, bool sink_redraws)
    : sink_(std::move(sink)),
      terminal_(sink_ ? sink_redraws : isatty(STDERR_FILENO) != 0),
      interval_(terminal_ ? kRedrawInterval : kFirstLogInterval) {}

void Console::say(std::string_view line) {
  clear_progress();
  emit(std::string(line) + '\n');
}

void Console::progress(const Phase& phase, Index steps_done) {
  if (&phase != phase_) {
    phase_ = &phase;
    first_step_ = steps_done;
    since_first_step_ = {};
  }
  if (steps_done == first_step_ || since_shown_.seconds() < interval_) return;
  since_shown_ = {};

  const double rate = static_cast<double>(steps_done - first_step_) / since_first_step_.seconds();
  const char* bound = phase.plateau ? "at most " : "";
  const std::string line =
      fmt::format("{}{}: step {} of {}{}, {:.{}f} steps/s, {}{} left{}",
                  phase.role == Phase::Role::kBaseline ? "baseline " : "", phase.name,
                  with_commas(steps_done), bound, with_commas(phase.steps), rate, rate < 10 ? 2 : 0,
                  bound, clock_text(static_cast<double>(phase.steps - steps_done) / rate),
                  phase.role == Phase::Role::kMain ? headline_ : "");
  if (terminal_) {
    constexpr Index kBar = 12;
    const std::string bar =
        fmt::format("[{:{}}] ", std::string(kBar * steps_done / phase.steps, '#'), kBar);
    emit('\r' + (bar + line).substr(0, sink_ ? std::string::npos : terminal_width() - 1) +
         "\x1b[K");
    line_open_ = true;
  } else {
    emit(line + '\n');
    interval_ = std::min(2 * interval_, kLongestLogInterval);
  }
}

void Console::set_headline(const Metrics& metrics) {
  if (!metrics.empty()) headline_ = fmt::format(", {} {:.4g}", metrics[0].name, metrics[0].value);
}

void Console::clear_progress() {
  if (line_open_) emit("\r\x1b[K");
  line_open_ = false;
}

void Console::answer(const std::string& text) {
  clear_progress();
  emit(text, true);
}

/// Write errors are ignored, because a full or closed log should not stop a run.
void Console::emit(const std::string& text, bool answer) const {
  if (sink_) return sink_(text, answer);
  static_cast<void>(std::fputs(text.c_str(), answer ? stdout : stderr));
  if (answer) static_cast<void>(std::fflush(stdout));
}

}  // namespace nestgrad
