#pragma once

#include <vector>

#include "data/data.h"
#include "model/classifier.h"

namespace nestgrad {

/// Returns logit offsets that correct for trusted rows whose class shares differ from those of the
/// training rows. The offset of a class is the log of its share among the trusted rows divided by
/// its true share among the training rows. The result is empty if no correction is needed.
///
/// A class that the trusted rows lack is excluded, because the model would otherwise learn that it
/// never occurs. Other differences from the labels' shares may be caused by the label noise itself.
/// They are taken to be real (as when the user checked 50 rows of each class) only if the means of
/// the features clearly confirm them.
std::vector<float> trusted_offsets(const Examples& noisy, const Data& data, const Notify& notify);

}  // namespace nestgrad
