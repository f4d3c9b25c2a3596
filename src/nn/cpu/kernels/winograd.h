#pragma once

#include "nn/architecture.h"
#include "nn/matrix.h"

// The transforms of Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016). With a 6 x 6 patch d and a
// filter g, a 4 x 4 tile of outputs is A' [(G g G') .* (B' d B)] A: 36 products in place of 144.
// Over many channels, each of the 36 is a product of matrices. Derivatives take the adjoints.

namespace nestgrad::winograd {

inline constexpr Index kTileSide = 4;
inline constexpr Index kPoints = 36;

// Along a line, the points are 0, +-p, +-q and infinity. These round less than the usual 1 and 2.
inline constexpr float kP = 0.625F, kPP = kP * kP, kQ = 1.5F, kQQ = kQ * kQ;
/// What G divides by at 0, +-p and +-q.
inline constexpr float kAtZero = kPP * kQQ, kAtP = 2 * kPP * (kPP - kQQ),
                       kAtQ = 2 * kQQ * (kQQ - kPP);

/// A matrix for each point, with no gap between its rows. Its columns are channels, and must be a
/// multiple of kMaxLanes.
struct Spectra {
  float* data;
  Index rows;
  Index columns;

  /// An odd number of cache lines, so that the points spread over the cache's sets.
  Index point_stride() const { return rows * columns | kMaxLanes; }
  Index size() const { return kPoints * point_stride(); }
  Matrix operator[](Index point) const { return {data + point * point_stride(), rows, columns}; }
};

/// The tiles of images that lie end to end are numbered image by image, and line by line. Each of
/// these functions takes one for each row of the spectra, from `first` on.
struct Tiles {
  Volume shape;
  Index first = 0;

  Index down() const { return (shape.height + kTileSide - 1) / kTileSide; }
  Index across() const { return (shape.width + kTileSide - 1) / kTileSide; }
  Index per_image() const { return down() * across(); }
};

/// B' d B, and its adjoint.
void from_inputs(Spectra spectra, const float* images, Tiles tiles);
void add_to_inputs(float* images, Spectra spectra, Tiles tiles);
/// A' m A, and its adjoint.
void to_outputs(float* images, Spectra spectra, Tiles tiles);
void from_outputs(Spectra spectra, const float* images, Tiles tiles);
/// G g G', and its adjoint. The filters are nine matrices of the spectra's size, end to end.
void from_filters(Spectra spectra, const float* filters);
void add_to_filters(float* filters, Spectra spectra);

}  // namespace nestgrad::winograd
