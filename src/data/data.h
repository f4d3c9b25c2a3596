#pragma once

#include <string>

#include "core/team.h"
#include "data/data_options.h"
#include "data/dataset.h"
#include "data/schema.h"

namespace nestgrad {

/// A run's data. Label codes refer to `schema.classes` in all three sets; those not given are
/// empty.
struct Data {
  Schema schema;
  Dataset train;
  Dataset validation;
  Dataset test;
};

/// Throws an InputError for data that does not meet `options.needs`. The training groups are named
/// in the order of their first rows.
Data load_data(const DataOptions& options, const Notify& notify);

/// Collective: gives every rank the aggregator's data.
void share_data(Team& team, Data& data);

/// Equal for equal rows, whatever the file's name or format.
std::string fingerprint(const Dataset& data);

}  // namespace nestgrad
