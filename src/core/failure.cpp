#include "core/failure.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "core/share.h"

namespace nestgrad {
namespace {

struct ErrorReport {
  Status status = Status::kFailed;
  std::string message;
  std::string host;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& status& message& host;
  }
};

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "an unknown host";
}

}  // namespace

Error to_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Status::kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {Status::kFailed, error.what()};
  } catch (...) {
    return {Status::kFailed, "an exception of unknown type"};
  }
}

void fail_together(Team& team, const std::exception_ptr& failure) {
  double failures = failure ? 1 : 0;
  team.sum(std::span(&failures, 1));
  if (failures == 0) return;

  std::string own;
  if (failure) {
    const Error error = to_error(failure);
    own = pack(ErrorReport{error.status(), error.what(), host_name()});
  }
  const std::vector<std::string> messages = team.all_gather(own);
  for (int rank = 0; rank < team.size(); ++rank) {
    if (messages[rank].empty()) continue;
    const auto report = unpack<ErrorReport>(messages[rank]);
    const std::string place = rank == 0 ? "" : fmt::format("rank {} on {}: ", rank, report.host);
    throw TeamError(report.status, place + report.message);
  }
}

void on_every_rank(Team& team, const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  fail_together(team, failure);
}

void on_aggregator(Team& team, const std::function<void()>& work) {
  on_every_rank(team, [&] {
    if (team.is_aggregator()) work();
  });
}

}  // namespace nestgrad
