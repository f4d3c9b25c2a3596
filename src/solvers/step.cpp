#include "solvers/step.h"

#include <fmt/core.h>

#include <cmath>

#include "core/failure.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {
namespace {

/// False too if the values are so large that their squares overflow.
template <class T>
bool is_sound(std::span<T> values) {
  return std::isfinite(Eigen::Map<const Vector<T>>(values.data(), values.size()).squaredNorm());
}

}  // namespace

void ClusterOptions::declare(Options& option) {
  option("cluster.updates", updates, {"mirrored", "broadcast"},
         "Every rank repeats the update, or the aggregator makes it and sends the result");
  option("cluster.aggregator_samples", aggregator_samples,
         "Whether rank 0 takes a part of each minibatch when there are other ranks");
}

Batch Step::fill(Minibatch& minibatch, Share share) {
  const RandomKey key = key_.child(minibatch.name).at_step(t);
  const auto rows = std::span(minibatch.rows).subspan(share.first, share.size());
  if (script) {
    script(t, minibatch);
  } else {
    minibatch.population.draw(key, share.first, rows,
                              minibatch.chunk_per_stratum ? minibatch.chunk : 0);
  }
  return {rows, share.first, std::ssize(minibatch.rows), key};
}

Batch Step::draw(Minibatch& minibatch) {
  const Index slots = std::ssize(minibatch.rows);
  if (!minibatch.population.empty()) tally.samples += slots;
  return fill(minibatch, share(slots, minibatch.chunk));
}

Share Step::share(Index count, Index chunk) const {
  const int excused = options_.aggregator_samples || team_.size() == 1 ? 0 : 1;
  const int worker = team_.rank() - excused;
  return worker < 0 ? Share{} : share_of(count, worker, team_.size() - excused, chunk);
}

std::span<const Index> Step::all_rows(Minibatch& minibatch) {
  return fill(minibatch, {0, std::ssize(minibatch.rows)}).rows;
}

template <class T>
void Step::reduce(std::span<T> message) {
  const std::span<T> control = message.last(kControlSize);
  control[0] = failure_ ? 1 : 0;
  control[1] = requests.stop ? 1 : 0;
  control[2] = requests.checkpoint ? 1 : 0;
  team_.sum(message);
  ++tally.reductions;
  tally.bytes_reduced += static_cast<Index>(message.size_bytes());
  if (control[0] > 0) raise_failures();
  requests = {control[1] > 0, control[2] > 0};
}

template void Step::reduce(std::span<float>);
template void Step::reduce(std::span<double>);

void Step::publish(const Variable& variable) {
  const auto [floats, doubles] = variable.values;
  if (!mirrored() && !variable.owned) {
    team_.broadcast(floats.empty() ? std::as_writable_bytes(doubles)
                                   : std::as_writable_bytes(floats));
  }
  if (failure_ || (is_sound(floats) && is_sound(doubles))) return;
  failure_ = std::make_exception_ptr(
      Error(Status::kDiverged,
            fmt::format("diverged at step {}: {} is no longer finite", t + 1, variable.name)));
}

void Step::raise_failures() { fail_together(team_, failure_); }

}  // namespace nestgrad
