#pragma once

#include <array>
#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/schema.h"
#include "data/statistics_cache.h"
#include "distributed/collective.h"

namespace nestgrad {

/// A person's verdict on the label of a training row.
struct Review {
  /// The row's position among the stored training rows.
  Index row = 0;
  std::int32_t label = 0;
  /// The label that the reviewer was shown, if the table has been corrected since. Otherwise it is
  /// Categories::kUnknown.
  std::int32_t earlier_label = Categories::kUnknown;
  /// The validation row that is a copy of this row, or -1.
  Index validation_row = -1;
};

/// What the files of a time series held.
struct SeriesKind {
  AssetValues values = AssetValues::kReturns;
  /// Whether the returns are in percent. Those that were made from other values are fractions.
  bool in_percent = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& values& in_percent;
  }
};

/// The training, validation and test rows of a run. The label codes of all three sets are positions
/// in `schema.classes`. A set that the user did not give is empty.
struct Data {
  Schema schema;
  Dataset train;
  Dataset validation;
  Dataset test;
  /// The fingerprints of the three sets and of the review files, known on rank 0. They do not
  /// depend on the number of ranks. The last is empty if there is no such file.
  std::array<std::string, 4> fingerprints = {};
  StatisticsCache statistics = {};
  /// Whether the test rows were held out from the other sets. Unlike the rows of a test file, such
  /// rows may guide choices.
  bool test_is_held_out = false;
  /// A copy of DataNeeds::own_data. If it is not empty, the three sets are empty.
  std::string own_data = {};
  /// The options with which the files were read.
  DataOptions options = {};
  /// In the order of their rows.
  std::vector<Review> reviews = {};
  SeriesKind series = {};
};

/// Reads the data files. Throws an InputError if the data does not meet `options.needs`. The
/// training groups are listed in the order in which they first appear. Sharded training rows are
/// returned without their features.
Data read_data(const DataOptions& options, const Notify& notify);

/// Finishes loading the training rows: it replaces outliers, stores the rows compactly and fits the
/// schema's scaling on the rows of all ranks. Unless the model embeds columns, it also flags and
/// fills in missing values. This call is collective. `own` holds the calling rank's rows, which
/// start at row `first` of `total`.
void fit_training_rows(Collective& collective, const DataOptions& options, Dataset& own,
                       Index first, Index total, Schema& schema, const Notify& notify);

/// Returns a one-line summary of the rows, features, groups and classes, for the user. `needs` may
/// be newer than those with which the data was read.
std::string describe(const Data& data, const DataNeeds& needs);

/// Returns a hash of the rows, which does not depend on the file's name or format.
std::string fingerprint(const Dataset& data);

}  // namespace nestgrad
