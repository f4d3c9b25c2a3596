#pragma once

#include <memory>

#include "distributed/collective.h"
#include "nestgrad/core/communicator.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// The team of a communicator. A process that was started by hand is a team of one and never
/// touches MPI, whose start-up is slow and can fail where there is no network.
class World {
 public:
  /// When MPI ends, if this starts it. It can start only once in a process.
  enum class Ending { kWithThis, kAtExit };

  /// The timeout holds from MPI's start until the watchdog is armed anew.
  World(double timeout, Ending ending, const Communicator& communicator = {});
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  Collective& collective() { return *collective_; }
  /// Ends every rank at once: the last resort, when the others cannot know of a failure.
  [[noreturn]] void abort(Status status) const;

 private:
  bool uses_mpi_ = false;
  bool ends_mpi_ = false;
  std::shared_ptr<Watchdog> watchdog_ = std::make_shared<Watchdog>();
  std::unique_ptr<Collective> collective_;
};

}  // namespace nestgrad
