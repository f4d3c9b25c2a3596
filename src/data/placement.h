#pragma once

#include "data/data.h"

namespace nestgrad {

/// Collective: reads a run's data and puts it where `options.placement` says. With "sharded",
/// `own_share(rows)` are the training rows that this rank is to hold. Notices come from the
/// aggregator. Throws a CollectiveError.
Data load_data(Collective& collective, const DataOptions& options,
               const std::function<IndexRange(Index rows)>& own_share, const Notify& notify);

}  // namespace nestgrad
