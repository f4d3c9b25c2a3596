#pragma once

#include <stdexcept>
#include <string>

namespace nestgrad {

/// How a run ended. Each value is also the program's exit status.
/// - kFinished: the run reached its end.
/// - kFailed: something other than the input went wrong, such as a full disk or a lost rank.
/// - kBadInput: the usage, the configuration, the data or a checkpoint is invalid.
/// - kDiverged: a variable became infinite or NaN.
/// - kStopped: a signal or the time limit stopped the run, which can be resumed.
enum class Status { kFinished = 0, kFailed = 1, kBadInput = 2, kDiverged = 3, kStopped = 75 };

/// The exception that nestgrad throws. Its message is written for the user, and its status says
/// what kind of failure occurred.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

/// An Error with the status kBadInput: the usage, the configuration, the data or a checkpoint is
/// invalid.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(Status::kBadInput, message) {}
};

}  // namespace nestgrad
