#include "distributed/mpi/mpi_collective.h"

#include <numeric>

namespace nestgrad {

template <class T, class Send>
void MpiCollective::in_pieces(std::span<T> values, const Send& send) {
  constexpr std::size_t kLongest = std::size_t{1} << 26;
  for (std::size_t first = 0; first < values.size(); first += kLongest) {
    const Watchdog::Wait wait(*watchdog_);
    send(values.data() + first, static_cast<int>(std::min(kLongest, values.size() - first)));
  }
}

template <class T>
void MpiCollective::all_reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  in_pieces(values, [&](T* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, communicator_);
  });
}

template <class T>
void MpiCollective::add_up(std::span<T> values, MPI_Datatype type) {
  if (size_ == 2 && values.size_bytes() >= PairSum::kFewestBytes) {
    if (!pair_) pair_.emplace(*this, [this] { MPI_Barrier(communicator_); });
    if (pair_->usable()) {
      return in_pieces(values, [&](T* data, int count) { pair_->sum(std::span(data, count)); });
    }
  }
  all_reduce(values, type, MPI_SUM);
}

MpiCollective::MpiCollective(MPI_Comm communicator, std::shared_ptr<Watchdog> watchdog)
    : watchdog_(std::move(watchdog)) {
  const Watchdog::Wait wait(*watchdog_);
  MPI_Comm_dup(communicator, &communicator_);
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
}

MpiCollective::~MpiCollective() {
  int ended = 0;  // A program's Session may outlive its call of MPI_Finalize.
  MPI_Finalized(&ended);
  const Watchdog::Wait wait(*watchdog_);
  if (ended == 0) MPI_Comm_free(&communicator_);
}

void MpiCollective::sum(std::span<float> values) { add_up(values, MPI_FLOAT); }

void MpiCollective::sum(std::span<double> values) { add_up(values, MPI_DOUBLE); }

void MpiCollective::max(std::span<double> values) { all_reduce(values, MPI_DOUBLE, MPI_MAX); }

void MpiCollective::broadcast(std::span<std::byte> bytes) {
  in_pieces(bytes, [&](std::byte* data, int count) {
    MPI_Bcast(data, count, MPI_BYTE, 0, communicator_);
  });
}

void MpiCollective::gather(std::span<const std::byte> part, std::span<std::byte> whole) {
  const std::uint64_t length = part.size();
  std::vector<std::uint64_t> lengths(size_);
  {
    const Watchdog::Wait wait(*watchdog_);
    MPI_Gather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, 0, communicator_);
  }
  if (rank_ != 0) {
    return in_pieces(part, [&](const std::byte* data, int count) {
      MPI_Send(data, count, MPI_BYTE, 0, 0, communicator_);
    });
  }
  std::copy(part.begin(), part.end(), whole.begin());
  for (int rank = 1; rank < size_; ++rank) {
    whole = whole.subspan(lengths[rank - 1]);
    in_pieces(whole.first(lengths[rank]), [&](std::byte* data, int count) {
      MPI_Recv(data, count, MPI_BYTE, rank, 0, communicator_, MPI_STATUS_IGNORE);
    });
  }
}

std::vector<std::string> MpiCollective::all_gather(const std::string& message) {
  const Watchdog::Wait wait(*watchdog_);
  const int length = static_cast<int>(message.size());
  std::vector<int> lengths(size_), starts(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, communicator_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), '\0');
  MPI_Allgatherv(message.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(),
                 MPI_BYTE, communicator_);
  std::vector<std::string> messages(size_);
  for (int rank = 0; rank < size_; ++rank)
    messages[rank] = joined.substr(starts[rank], lengths[rank]);
  return messages;
}

std::unique_ptr<Collective> MpiCollective::split(int group) {
  MPI_Comm part = MPI_COMM_NULL;
  {
    const Watchdog::Wait wait(*watchdog_);
    MPI_Comm_split(communicator_, group, rank_, &part);
  }
  auto collective = std::make_unique<MpiCollective>(part, watchdog_);
  MPI_Comm_free(&part);
  return collective;
}

bool MpiCollective::allows_threads() const {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED;
}

}  // namespace nestgrad
