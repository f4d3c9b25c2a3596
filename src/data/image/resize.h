#pragma once

#include "data/dataset.h"
#include "data/image/image.h"

namespace nestgrad {

/// Resizes one image with a triangle (bilinear) filter, without keeping its aspect ratio. When the
/// image shrinks, the filter widens so that every source pixel contributes. The numbers of channels
/// must be equal, or be 1 and 3 in either order. Colour becomes grey by the luma of ITU-R BT.601.
void resize_image(const std::uint8_t* source, const ImageShape& from, std::uint8_t* target,
                  const ImageShape& to);

/// Resizes every row of a data set. Throws an InputError if the channels cannot be converted.
void resize_rows(Dataset& images, const ImageShape& to);

/// Throws an InputError if `rows` images of this shape, at `value_size` bytes per value, do not fit
/// in memory.
void require_memory_for(Index rows, const ImageShape& shape, const std::string& source,
                        Index value_size = 1);

/// If the rows are images of channels x height x width, as PyTorch stores them, this reorders them
/// and returns true. They are if only the first of their three sizes is at most 4.
bool move_channels_last(Dataset& images);

}  // namespace nestgrad
