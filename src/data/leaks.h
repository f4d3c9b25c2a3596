#pragma once

#include <string>
#include <vector>

#include "data/data.h"

namespace nestgrad {

/// Returns the names of the inputs that each tell the label almost perfectly on their own, in a
/// sample of the training rows. Such a column is often made from the label. Images, sparse rows and
/// data with very few rows of a class are not tested.
std::vector<std::string> leaking_inputs(const Data& data);

/// Returns the sentence that warns of such inputs.
std::string leak_warning(const std::vector<std::string>& inputs);

}  // namespace nestgrad
