#pragma once

#include "data/dataset.h"
#include "data/image/image.h"

namespace nestgrad {

/// Stretches one image with a triangle filter, which widens as the image shrinks so that every
/// pixel counts. The channels must be equal, or 1 and 3; grey is the luma of ITU-R BT.601.
void resize_image(const std::uint8_t* source, const ImageShape& from, std::uint8_t* target,
                  const ImageShape& to);

/// Resizes every row. Throws an InputError if the channels cannot be converted.
void resize_rows(Dataset& images, const ImageShape& to);

/// Throws an InputError if so many images, at `value_size` bytes a value, do not fit in memory.
void require_memory_for(Index rows, const ImageShape& shape, const std::string& source,
                        Index value_size = 1);

}  // namespace nestgrad
