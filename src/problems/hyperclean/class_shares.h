#pragma once

#include <vector>

#include "data/data.h"
#include "model/classifier.h"

namespace nestgrad {

/// The logit offsets that make trusted rows stand for the noisy ones: for each class, the log of
/// its share among the first over its true share among the second. Empty if all are zero.
///
/// A class that the trusted rows lack is excluded, or the model would learn that it never occurs.
/// Shares that merely differ from the labels' may be the noise's doing, so they count as chosen
/// (say 50 rows of each class) only if the features' means clearly agree.
std::vector<float> trusted_offsets(const Examples& noisy, const Data& data, const Notify& notify);

}  // namespace nestgrad
