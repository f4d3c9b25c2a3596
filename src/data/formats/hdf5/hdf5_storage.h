#pragma once

#include <string>

#include "base/hdf5_handle.h"

// Checks that the values of an HDF5 dataset are really there. For any that are not, the library
// returns zeros and reports nothing. `place` names the dataset in a message.

namespace nestgrad {

/// Throws an InputError if the dataset is compressed by a filter that this HDF5 library lacks, if
/// it was never written, or if it is a virtual dataset with a part that is missing. `path` is its
/// file.
void require_stored_values(hid_t dataset, const std::string& path, const std::string& place);

/// Returns the share of a chunked dataset's chunks that were never written.
double unwritten_share(hid_t dataset);

}  // namespace nestgrad
