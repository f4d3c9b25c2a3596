#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/stopwatch.h"
#include "loop/phase.h"

namespace nestgrad {

/// Takes the text that would go to standard output, if it is an `answer`, or else to standard
/// error. It must not throw.
using Sink = std::function<void(const std::string& text, bool answer)>;

/// Notices and progress, on standard error. A terminal gets one progress line that is redrawn; a
/// log, which is what mpirun and srun give a rank, gets lines at ever longer intervals.
class Console {
 public:
  explicit Console(Sink sink = {});
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_progress(); }

  void say(std::string_view line);
  /// On standard output.
  void answer(const std::string& text);
  /// Cheap enough for every step: it prints only when it is time to.
  void progress(const Phase& phase, Index steps_done);
  /// The metric to show with the main phase's progress.
  void set_headline(const Metrics& metrics);
  void clear_progress();

 private:
  void emit(const std::string& text, bool answer = false) const;

  Sink sink_;
  bool terminal_;
  bool line_open_ = false;
  double interval_;
  Stopwatch since_shown_;
  const Phase* phase_ = nullptr;
  Index first_step_ = 0;
  Stopwatch since_first_step_;
  std::string headline_;
};

/// "4.2 s", "3:05" or "1:02:03".
std::string clock_text(double seconds);

}  // namespace nestgrad
