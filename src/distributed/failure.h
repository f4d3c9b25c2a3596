#pragma once

#include <exception>
#include <functional>

#include "distributed/collective.h"
#include "nestgrad/core/error.h"

// A rank that throws on its own would leave the others waiting in their next collective call. So
// work that may fail is caught, and the ranks fail together.

namespace nestgrad {

/// An error that every rank of the team is throwing.
class CollectiveError : public Error {
 public:
  using Error::Error;
};

/// Any exception as an Error.
Error to_error(const std::exception_ptr& exception);

void print_error(const std::string& message);

/// Collective. If any rank brings a failure, every rank throws the lowest such rank's.
void fail_together(Collective& collective, const std::exception_ptr& failure);

/// Collective. `work` must not itself make collective calls. It may take any time without running
/// into the watchdog, and hears of a signal to any rank.
void on_every_rank(Collective& collective, const std::function<void()>& work);
void on_aggregator(Collective& collective, const std::function<void()>& work);

}  // namespace nestgrad
