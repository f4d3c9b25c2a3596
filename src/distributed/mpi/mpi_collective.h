#pragma once

#include <mpi.h>

#include <optional>

#include "distributed/collective.h"
#include "distributed/pair_sum.h"

namespace nestgrad {

/// A Collective on an MPI communicator. It uses a duplicate of the communicator, so that its
/// messages cannot be confused with the owner's. The constructor and the destructor are collective.
class MpiCollective final : public Collective {
 public:
  explicit MpiCollective(MPI_Comm communicator,
                         std::shared_ptr<Watchdog> watchdog = std::make_shared<Watchdog>());
  MpiCollective(const MpiCollective&) = delete;
  MpiCollective& operator=(const MpiCollective&) = delete;
  ~MpiCollective() override;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void sum(std::span<float> values) override;
  void sum(std::span<double> values) override;
  void max(std::span<double> values) override;
  void broadcast(std::span<std::byte> bytes) override;
  void gather(std::span<const std::byte> part, std::span<std::byte> whole) override;
  std::vector<std::string> all_gather(const std::string& message) override;
  std::unique_ptr<Collective> split(int group) override;
  bool allows_threads() const override;
  Watchdog& watchdog() override { return *watchdog_; }

 private:
  /// Calls `send(data, count)` on pieces whose counts fit an int. The watchdog times each piece on
  /// its own.
  template <class T, class Send>
  void in_pieces(std::span<T> values, const Send& send);
  template <class T>
  void all_reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation);
  template <class T>
  void add_up(std::span<T> values, MPI_Datatype type);

  std::shared_ptr<Watchdog> watchdog_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  /// With two ranks, this is made at the first sum that is long enough to gain from it.
  std::optional<PairSum> pair_;
};

}  // namespace nestgrad
