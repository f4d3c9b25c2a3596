#include "model/gather.h"

#include "data/external_rows.h"

#include <array>

namespace nestgrad {
namespace {

void gather_stored(const Dataset& data, const Index* rows, Scaling scaling, Matrix out) {
  if (data.bytes.empty()) return gather_rows(data.numbers.data(), rows, scaling, out);
  gather_rows(data.bytes.data(), rows, scaling, out);
}

}  // namespace

void gather_from(const Dataset& data, const Index* rows, Scaling scaling, Matrix out) {
  if (!data.shard) return gather_stored(data, rows, scaling, out);

  // The rows are gathered in runs. A run has either only rows that this rank holds, or other rows
  // that are consecutive in the file, and so can be read at once.
  const Shard& shard = *data.shard;
  std::array<Index, 256> local{};
  for (Index i = 0; i < out.rows;) {
    const bool held = shard.holds(rows[i]);
    Matrix run = out;
    run.data = out[i];
    for (run.rows = 0; run.rows < std::min(out.rows - i, std::ssize(local)); ++run.rows) {
      const Index row = rows[i + run.rows];
      if (shard.holds(row) != held || (!held && row != rows[i] + run.rows)) break;
      local[run.rows] = row - (held ? shard.first : rows[i]);
    }
    if (held) {
      gather_stored(shard.held, local.data(), scaling, run);
    } else {
      gather_stored(shard.read(rows[i], rows[i] + run.rows), local.data(), scaling, run);
    }
    i += run.rows;
  }
}

void announce(const Dataset& data, const InputBatch& batch) {
  const auto noise_of = batch.noise_of_rows();
  std::vector<Index> rows;
  std::vector<std::uint64_t> noise;
  for (const Index row : batch.rows) {
    if (row >= data.rows) continue;
    rows.push_back(data.stored_row(row));
    noise.push_back(noise_of(row));
  }
  if (!rows.empty()) data.stored().external->announce(rows, noise);
}

Population read_ahead(const Dataset& data, const Population& rows) {
  if (!data.stored().external) return rows;
  return rows.announced_to([&data](const Batch& batch) { announce(data, batch); });
}

Population drawn_from(const Dataset& data, const Population& rows) {
  return read_ahead(data, rows).sharded(data.stored().shard ? data.rows : 0);
}

}  // namespace nestgrad
