#pragma once

#include <array>
#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/schema.h"
#include "data/statistics_cache.h"
#include "distributed/collective.h"

namespace nestgrad {

/// A run's data. Label codes refer to `schema.classes` in all three sets; those not given are
/// empty.
struct Data {
  Schema schema;
  Dataset train;
  Dataset validation;
  Dataset test;
  /// Of the three sets, on the aggregator. They do not depend on the number of ranks.
  std::array<std::string, 3> fingerprints = {};
  StatisticsCache statistics = {};
  /// Whether the test rows were held out from the others, so that they may guide choices.
  bool test_is_held_out = false;
  /// See DataNeeds. The sets are then empty.
  std::string own_data = {};
};

/// Reads the files. Throws an InputError for data that does not meet `options.needs`. The training
/// groups are named in the order of their first rows. Sharded training rows have no features yet.
Data read_data(const DataOptions& options, const Notify& notify);

/// Collective, with each rank's `own` training rows: stores them compactly, fits the schema's
/// scaling on all of them, and fills in what is missing.
void fit_training_rows(Collective& collective, const DataOptions& options, Dataset& own,
                       Schema& schema, const Notify& notify);

/// For a person, in one line: the rows, features, groups and classes.
std::string describe(const Data& data);

/// Equal for equal rows, whatever the file's name or format.
std::string fingerprint(const Dataset& data);

}  // namespace nestgrad
