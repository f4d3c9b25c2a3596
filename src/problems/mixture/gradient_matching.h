#pragma once

#include "nestgrad/core/random.h"
#include "problems/mixture/matched_weights.h"

namespace nestgrad {

/// Finds the weights x on the simplex whose mixture has the target's gradient:
///
///   minimize  |sum x_j g_j - g_target|^2
///
/// `sketches` has the columns of GradientSketches, in which the target follows the `sources`. Dot
/// products are taken only between different replicates, so the noise of a gradient does not count
/// as a distance. Sources whose distance is within the noise of those products are pulled toward
/// equal weights. The answer is the mean over resamplings of the replicates, and then `equal_share`
/// of it is divided equally. With one replicate the weights are equal.
MatchedWeights match_gradients(Eigen::MatrixXf sketches, Index sources, double equal_share,
                               const RandomKey& key);

}  // namespace nestgrad
