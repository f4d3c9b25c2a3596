#include "nn/cpu/kernels/winograd.h"

#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/winograd_points.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

using winograd::kTileSide;
using winograd::Spectra;
using winograd::Tiles;

/// The one-dimensional output transform: `to_points` multiplies by A, and `from_points` by A'.
struct Outputs {
  static constexpr int kSide = 4;

  static HWY_INLINE Vectors<6> to_points(const Vectors<4>& y) {
    return at_points(y[0], plus(y[0], kPP, y[2]), plus(y[1], kPP, y[3]), plus(y[0], kQQ, y[2]),
                     plus(y[1], kQQ, y[3]), y[3]);
  }
  static HWY_INLINE Vectors<4> from_points(const Vectors<6>& m) {
    const Pairs s = pairs_of(m);
    return {hn::Add(m[0], hn::Add(s.sum_p, s.sum_q)), plus(times(kP, s.gap_p), kQ, s.gap_q),
            plus(times(kPP, s.sum_p), kQQ, s.sum_q),
            plus(plus(m[5], kPP * kP, s.gap_p), kQQ * kQ, s.gap_q)};
  }
};

/// The one-dimensional filter transform: `to_points` multiplies by G, and `from_points` by G'.
struct Filters {
  static constexpr int kSide = 3;

  static HWY_INLINE Vectors<6> to_points(const Vectors<3>& g) {
    return at_points(times(1 / kAtZero, g[0]), times(1 / kAtP, plus(g[0], kPP, g[2])),
                     times(1 / kAtP, g[1]), times(1 / kAtQ, plus(g[0], kQQ, g[2])),
                     times(1 / kAtQ, g[1]), g[2]);
  }
  static HWY_INLINE Vectors<3> from_points(const Vectors<6>& m) {
    const Pairs s = pairs_of(m);
    return {plus(plus(times(1 / kAtZero, m[0]), 1 / kAtP, s.sum_p), 1 / kAtQ, s.sum_q),
            plus(times(kP / kAtP, s.gap_p), kQ / kAtQ, s.gap_q),
            plus(plus(m[5], kPP / kAtP, s.sum_p), kQQ / kAtQ, s.sum_q)};
  }
};

/// The position of a square of vectors in an image. Bit k of `rows` is set if the square's row k is
/// inside the image, and likewise for `columns`.
struct Square {
  Index start;
  Index row_step;
  Index column_step;
  unsigned rows = ~0U;
  unsigned columns = ~0U;

  bool has(int y, int x) const { return (rows >> y & 1) != 0 && (columns >> x & 1) != 0; }
  Index at(int y, int x) const { return start + y * row_step + x * column_step; }
};

/// Transforms a square along its rows and then its columns. Pixels outside the image count as zero.
template <class Transform>
HWY_INLINE void square_to_points(float* points, Index stride, const float* values, Square square) {
  constexpr int kSide = Transform::kSide;
  std::array<Vectors<6>, kSide> lines;
  NESTGRAD_UNROLL
  for (int y = 0; y < kSide; ++y) {
    Vectors<kSide> line;
    NESTGRAD_UNROLL
    for (int x = 0; x < kSide; ++x) {
      line[x] = square.has(y, x) ? hn::LoadU(kD, values + square.at(y, x)) : hn::Zero(kD);
    }
    lines[y] = Transform::to_points(line);
  }
  NESTGRAD_UNROLL
  for (int x = 0; x < 6; ++x) {
    Vectors<kSide> column;
    NESTGRAD_UNROLL
    for (int y = 0; y < kSide; ++y) column[y] = lines[y][x];
    NESTGRAD_UNROLL
    for (const V& value : Transform::to_points(column)) {
      hn::Store(value, kD, points);
      points += stride;
    }
  }
}

/// The adjoint of `square_to_points`. It writes only the pixels inside the image.
template <class Transform, bool kAdding>
HWY_INLINE void square_from_points(float* values, Square square, const float* points,
                                   Index stride) {
  constexpr int kSide = Transform::kSide;
  std::array<Vectors<kSide>, 6> columns;
  NESTGRAD_UNROLL
  for (int x = 0; x < 6; ++x) {
    Vectors<6> column;
    NESTGRAD_UNROLL
    for (int y = 0; y < 6; ++y, points += stride) column[y] = hn::Load(kD, points);
    columns[x] = Transform::from_points(column);
  }
  NESTGRAD_UNROLL
  for (int y = 0; y < kSide; ++y) {
    Vectors<6> line;
    NESTGRAD_UNROLL
    for (int x = 0; x < 6; ++x) line[x] = columns[x][y];
    const Vectors<kSide> found = Transform::from_points(line);
    NESTGRAD_UNROLL
    for (int x = 0; x < kSide; ++x) {
      if (!square.has(y, x)) continue;
      float* target = values + square.at(y, x);
      hn::StoreU(kAdding ? hn::Add(hn::LoadU(kD, target), found[x]) : found[x], kD, target);
    }
  }
}

/// Iterates over consecutive tiles, and returns the Square of each.
class TileWalk {
 public:
  /// Each square starts `margin` pixels above and to the left of its tile.
  TileWalk(Tiles tiles, Index margin)
      : shape_(tiles.shape),
        margin_(margin),
        image_(tiles.first / tiles.per_image()),
        y_(tiles.first % tiles.per_image() / tiles.across() * kTileSide),
        x_(tiles.first % tiles.across() * kTileSide) {}

  HWY_INLINE Square next() {
    const Index top = y_ - margin_, left = x_ - margin_;
    const Square square{((image_ * shape_.height + top) * shape_.width + left) * shape_.channels,
                        shape_.width * shape_.channels, shape_.channels, within(top, shape_.height),
                        within(left, shape_.width)};
    if ((x_ += kTileSide) >= shape_.width) x_ = 0, y_ += kTileSide;
    if (y_ >= shape_.height) y_ = 0, ++image_;
    return square;
  }

 private:
  /// Returns the bit mask of the positions start, ..., start + 5 that lie in [0, side). `start` is
  /// at least -1.
  static unsigned within(Index start, Index side) {
    return ((1U << std::min<Index>(side - start, 6)) - 1) & (start < 0 ? ~1U : ~0U);
  }

  Volume shape_;
  Index margin_, image_, y_, x_;
};

template <class Transform>
HWY_INLINE void tiles_to_points(Spectra spectra, const float* images, Tiles tiles) {
  TileWalk walk(tiles, (Transform::kSide - kTileSide) / 2);
  for (Index row = 0; row < spectra.rows; ++row) {
    const Square square = walk.next();
    for (Index c = 0; c < spectra.columns; c += kLanes) {
      square_to_points<Transform>(spectra[0][row] + c, spectra.point_stride(), images + c, square);
    }
  }
}

template <class Transform, bool kAdding>
HWY_INLINE void tiles_from_points(float* images, Spectra spectra, Tiles tiles) {
  TileWalk walk(tiles, (Transform::kSide - kTileSide) / 2);
  for (Index row = 0; row < spectra.rows; ++row) {
    const Square square = walk.next();
    for (Index c = 0; c < spectra.columns; c += kLanes) {
      square_from_points<Transform, kAdding>(images + c, square, spectra[0][row] + c,
                                             spectra.point_stride());
    }
  }
}

void inputs_to_points(Spectra spectra, const float* images, Tiles tiles) {
  tiles_to_points<Inputs>(spectra, images, tiles);
}
void outputs_to_points(Spectra spectra, const float* images, Tiles tiles) {
  tiles_to_points<Outputs>(spectra, images, tiles);
}
void inputs_from_points(float* images, Spectra spectra, Tiles tiles) {
  tiles_from_points<Inputs, true>(images, spectra, tiles);
}
void outputs_from_points(float* images, Spectra spectra, Tiles tiles) {
  tiles_from_points<Outputs, false>(images, spectra, tiles);
}

void filters_to_points(Spectra spectra, const float* filters) {
  const Index size = spectra.rows * spectra.columns;
  for (Index k = 0; k < size; k += kLanes) {
    square_to_points<Filters>(spectra.data + k, spectra.point_stride(), filters,
                              {k, 3 * size, size});
  }
}

void filters_from_points(float* filters, Spectra spectra) {
  const Index size = spectra.rows * spectra.columns;
  for (Index k = 0; k < size; k += kLanes) {
    square_from_points<Filters, true>(filters, {k, 3 * size, size}, spectra.data + k,
                                      spectra.point_stride());
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(inputs_to_points);
HWY_EXPORT(inputs_from_points);
HWY_EXPORT(outputs_to_points);
HWY_EXPORT(outputs_from_points);
HWY_EXPORT(filters_to_points);
HWY_EXPORT(filters_from_points);

void winograd::from_inputs(Spectra spectra, const float* images, Tiles tiles) {
  HWY_DYNAMIC_DISPATCH(inputs_to_points)(spectra, images, tiles);
}

void winograd::add_to_inputs(float* images, Spectra spectra, Tiles tiles) {
  HWY_DYNAMIC_DISPATCH(inputs_from_points)(images, spectra, tiles);
}

void winograd::to_outputs(float* images, Spectra spectra, Tiles tiles) {
  HWY_DYNAMIC_DISPATCH(outputs_from_points)(images, spectra, tiles);
}

void winograd::from_outputs(Spectra spectra, const float* images, Tiles tiles) {
  HWY_DYNAMIC_DISPATCH(outputs_to_points)(spectra, images, tiles);
}

void winograd::from_filters(Spectra spectra, const float* filters) {
  HWY_DYNAMIC_DISPATCH(filters_to_points)(spectra, filters);
}

void winograd::add_to_filters(float* filters, Spectra spectra) {
  HWY_DYNAMIC_DISPATCH(filters_from_points)(filters, spectra);
}

}  // namespace nestgrad
#endif
