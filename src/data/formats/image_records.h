#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.h"
#include "data/table/columns.h"

// The binary files of CIFAR-10, CIFAR-100 and STL-10. They have no header, only records of one
// size: any label bytes, and then an image's red, green and blue planes.

namespace nestgrad {

/// Nothing if neither name nor content points to one of these formats. Throws an InputError if the
/// file is in one, but cut short or damaged.
std::optional<Dataset> parse_image_records(std::string_view bytes, const std::string& source,
                                           const Notify& notify);

/// The training files, in order, if `folder` is one of these data sets as it unpacks; else none.
std::vector<std::string> training_records_in(const std::string& folder);
/// Reads such files, and joins their rows.
Dataset read_training_records(const std::string& folder, const std::vector<std::string>& names,
                              const Notify& notify);

/// Whether the bytes are STL-10's labels: one from 1 to 10 for each image.
bool is_stl_labels(std::string_view bytes);
/// "train_y.bin" for "train_X.bin", gzipped or not; else empty.
std::string stl_labels_beside(const std::string& images);

}  // namespace nestgrad
