#pragma once

#include <string>

#include "data/dataset.h"

namespace nestgrad {

bool is_hdf5(const std::string& path);

/// Reads `features`, and `labels` and `groups` if they are there, which may be numbers or text.
Dataset read_hdf5_data(const std::string& path);

}  // namespace nestgrad
