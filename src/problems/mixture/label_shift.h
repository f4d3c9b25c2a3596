#pragma once

#include <cstdint>
#include <span>

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Finds a factor on the odds of each class, with which a model's probabilities best fit the labels
/// of the target. `chances` has a column of probabilities for each row. The largest factor is 1,
/// and none is below 0.01. The result is empty unless the gain in likelihood is far beyond chance.
///
/// No weights on sources can mend such a shift, in which a class is more common in the target than
/// in the sources among rows with the same features.
Vector<double> label_shift(const Eigen::ArrayXXd& chances, std::span<const std::int32_t> labels);

}  // namespace nestgrad
