#pragma once

#include "nestgrad/nn/matrix.h"
#include "nn/architecture.h"

// The transforms of Winograd's convolution algorithm F(4 x 4, 3 x 3) (Lavin and Gray, 2016).
//
// For a 6 x 6 input patch d and a 3 x 3 filter g, a 4 x 4 tile of outputs is
//
//     A' [(G g G') .* (B' d B)] A,
//
// which takes 36 multiplications instead of 144, one at each interpolation point. Summed over the
// input channels, each of the 36 becomes a matrix product. The backward pass uses the adjoints of
// the transforms.

namespace nestgrad::winograd {

inline constexpr Index kTileSide = 4;
inline constexpr Index kPoints = 36;

// In each direction, the interpolation points are 0, +-p, +-q and infinity. These values of p and q
// give smaller rounding errors than the usual 1 and 2.
inline constexpr float kP = 0.625F, kPP = kP * kP, kQ = 1.5F, kQQ = kQ * kQ;
/// The divisors in the rows of G that belong to the points 0, +-p and +-q.
inline constexpr float kAtZero = kPP * kQQ, kAtP = 2 * kPP * (kPP - kQQ),
                       kAtQ = 2 * kQQ * (kQQ - kPP);

/// Transformed values: one contiguous matrix for each of the 36 points. The columns are channels,
/// and their number must be a multiple of kMaxLanes.
struct Spectra {
  float* data;
  Index rows;
  Index columns;

  /// Returns the distance between two points' matrices. It is an odd number of cache lines, so that
  /// the matrices map to different cache sets.
  Index point_stride() const { return rows * columns | kMaxLanes; }
  Index size() const { return kPoints * point_stride(); }
  Matrix operator[](Index point) const { return {data + point * point_stride(), rows, columns}; }
};

/// Selects tiles from images that are stored one after another. Tiles are numbered image by image,
/// in row-major order. Each function below processes one tile for each row of its Spectra, starting
/// with tile `first`.
struct Tiles {
  Volume shape;
  Index first = 0;

  Index down() const { return (shape.height + kTileSide - 1) / kTileSide; }
  Index across() const { return (shape.width + kTileSide - 1) / kTileSide; }
  Index per_image() const { return down() * across(); }
};

/// The input transform B' d B, and its adjoint, which adds to `images`.
void from_inputs(Spectra spectra, const float* images, Tiles tiles);
void add_to_inputs(float* images, Spectra spectra, Tiles tiles);
/// The output transform A' m A, and its adjoint.
void to_outputs(float* images, Spectra spectra, Tiles tiles);
void from_outputs(Spectra spectra, const float* images, Tiles tiles);
/// The filter transform G g G', and its adjoint, which adds to `filters`. `filters` consists of
/// nine consecutive matrices, each of the shape of one point's matrix.
void from_filters(Spectra spectra, const float* filters);
void add_to_filters(float* filters, Spectra spectra);

}  // namespace nestgrad::winograd
