#include "nestgrad/core/batch.h"

#include <algorithm>

#include "nestgrad/core/error.h"

namespace nestgrad {

Population::Population(Index rows) : rows_(rows) {
  if (rows < 0) throw InputError("a population cannot have a negative number of rows");
}

Population Population::balanced(std::vector<std::vector<Index>> strata) {
  Population population;
  for (const auto& stratum : strata) {
    if (stratum.empty()) throw InputError("every stratum of a population needs a row");
    population.rows_ += std::ssize(stratum);
  }
  population.strata_ = std::make_shared<const std::vector<std::vector<Index>>>(std::move(strata));
  return population;
}

Population Population::sharded(Index count) const {
  Population population = *this;
  population.sharded_rows_ = count;
  return population;
}

Population Population::announced_to(Listener listener) const {
  Population population = *this;
  population.listener_ = std::make_shared<const Listener>(std::move(listener));
  return population;
}

void Population::draw(const RandomKey& key, Index first_slot, std::span<Index> rows,
                      Index run) const {
  Index slot = first_slot;
  if (empty()) {
    std::fill(rows.begin(), rows.end(), 0);
  } else if (!strata_) {
    for (Index& row : rows) row = Random(key, slot++).below(rows_);
  } else {
    const Index count = std::ssize(*strata_);
    // Consecutive slots cycle through the strata. The first stratum is random, so that none is
    // favoured when the batch size is not a multiple of their number.
    const Index start = Random(key.child("strata")).below(count);
    for (Index& row : rows) {
      const std::vector<Index>& stratum = (*strata_)[(run > 0 ? slot / run : start + slot) % count];
      row = stratum[Random(key, slot++).below(std::ssize(stratum))];
    }
  }
}

}  // namespace nestgrad
