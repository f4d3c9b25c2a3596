#include "solvers/step.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.h"
#include "core/wide.h"

namespace nestgrad {
namespace {

/// False too if the values are so large that their squares overflow.
template <class T>
bool is_sound(std::span<T> values) {
  return std::isfinite(squared_norm<T>(values));
}

}  // namespace

Minibatch Minibatch::of_all(std::string name, const Population& rows, Index fallback, Index chunk) {
  Minibatch all(std::move(name), rows, rows.empty() ? fallback : rows.size(), chunk);
  all.whole = !rows.empty() && rows.strata() == 0;
  return all;
}

Batch Step::fill(Minibatch& minibatch, Share share) {
  RandomKey key = key_.child(minibatch.name).at_step(t);
  key.stream += minibatch.round;  // Streams are hashes, so neighbours are no other's.
  const auto rows = std::span(minibatch.rows).subspan(share.first, share.size());
  const Batch batch{rows, share.first, std::ssize(minibatch.rows), key};
  if (minibatch.filled_for == key) return batch;
  minibatch.filled_for = batch.size() == batch.slots ? std::optional(key) : std::nullopt;
  if (minibatch.whole) {
    std::iota(rows.begin(), rows.end(), share.first);
  } else if (script) {
    script(t, minibatch);
  } else if (minibatch.pick) {
    for (Index i = 0; i < batch.size(); ++i) rows[i] = minibatch.pick(batch.noise(i));
  } else {
    minibatch.population.draw(key, share.first, rows,
                              minibatch.chunk_per_stratum ? minibatch.chunk : 0);
  }
  return batch;
}

/// Sorting would make the rows of a chunk alike, so those stay in their slots.
bool Step::follows_rows(const Minibatch& minibatch) const {
  return minibatch.population.sharded_rows() > 0 && minibatch.chunk == 1 &&
         !minibatch.chunk_per_stratum && parts_ > 1;
}

Batch Step::fill_all(Minibatch& minibatch) {
  const Batch all = fill(minibatch, {0, std::ssize(minibatch.rows)});
  if (follows_rows(minibatch) && !minibatch.whole) std::ranges::sort(minibatch.rows);
  return all;
}

Batch Step::counted(const Minibatch& minibatch, const Batch& batch) {
  if (!minibatch.population.empty()) tally.samples += batch.slots;
  own_slots += batch.size();
  return batch;
}

Batch Step::draw(Minibatch& minibatch) {
  if (!follows_rows(minibatch)) {
    const Share own = share_of(std::ssize(minibatch.rows), drawn_parts_, parts_, minibatch.chunk);
    return counted(minibatch, fill(minibatch, own));
  }
  const Batch all = fill_all(minibatch);
  const Share held = share_of(minibatch.population.sharded_rows(), drawn_parts_, parts_);
  const auto slot_of = [&](Index row) {
    return std::ranges::lower_bound(all.rows, row) - all.rows.begin();
  };
  const bool last = drawn_parts_.size() > 0 && drawn_parts_.end == parts_;
  const Index first = slot_of(held.first), end = last ? all.slots : slot_of(held.end);
  return counted(minibatch, all.slice(first, end - first));
}

Batch Step::draw_beside(const Batch& partner, Minibatch& minibatch) {
  const Share slots{partner.first_slot, partner.first_slot + partner.size()};
  return counted(minibatch, fill(minibatch, slots));
}

std::span<const Index> Step::all_rows(Minibatch& minibatch) { return fill_all(minibatch).rows; }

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
  check(variable);
}

void Step::check(const Variable& variable) {
  const auto [floats, doubles] = variable.values;
  if (failure_ || (is_sound(floats) && is_sound(doubles))) return;
  failure_ = std::make_exception_ptr(
      Error(Status::kDiverged,
            fmt::format("diverged at step {}: {} is no longer finite", t + 1, variable.name)));
}

void Step::raise_failures() { fail_together(team_, failure_); }

}  // namespace nestgrad
