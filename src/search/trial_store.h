#pragma once

#include <optional>

#include "base/stopwatch.h"
#include "checkpoint/run_directory.h"
#include "job/preparation.h"
#include "job/request.h"
#include "loop/run_options.h"
#include "search/trials.h"

namespace nestgrad {

/// The directory of `tune` or `compare`. It keeps every trial, finished or not, so that none is run
/// twice. Its calls are collective, and leave the same state on every rank.
class TrialStore {
 public:
  /// Called on a new result before it is kept. It may throw a CollectiveError.
  using OnResult = std::function<void(const Trial&, const TrialResult&)>;

  /// `what` is "search" or "comparison". The directory is `out`, or else named after the subject
  /// and the command.
  TrialStore(Collective& collective, const Request& request, const std::string& command,
             std::string what);

  /// Throws if the directory holds a run, or holds trials and the request does not resume.
  void refuse_occupied_directory();
  /// Locks the directory, reads the trials that it holds, and prints a line on the data. Throws if
  /// those trials are of other data, or of other `settings`.
  void claim(const Preparation& prepared, const Settings& settings);

  /// Runs those that it does not know. Nothing if it was asked to stop, which it then says.
  std::optional<std::vector<TrialResult>> results(const Data& data, std::vector<Trial> trials,
                                                  const OnResult& on_result);

  const RunDirectory& directory() const { return directory_; }
  Console& console() { return console_; }
  /// These two print on the aggregator alone, and the second only if progress is wanted.
  Notify notifier() { return notes_on(console_, collective_); }
  void tell(const std::string& line);

 private:
  void keep(const std::string& name, const TrialResult& result);
  TrialResult kept(const std::string& name) const;

  Collective& collective_;
  const Request& request_;
  const std::string what_;
  const Stopwatch invocation_;
  Console console_;
  RunDirectory directory_;
  RunOptions run_;
  Snapshot memory_;
};

}  // namespace nestgrad
