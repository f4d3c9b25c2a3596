#pragma once

#include <stdexcept>
#include <string>

namespace nestgrad {

/// How a run ended. The values are the program's exit statuses.
enum class Status { kFinished = 0, kFailed = 1, kBadInput = 2, kDiverged = 3, kStopped = 75 };

/// A failure whose message is meant for the user.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

/// Bad usage, configuration, data or checkpoint.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(Status::kBadInput, message) {}
};

}  // namespace nestgrad
