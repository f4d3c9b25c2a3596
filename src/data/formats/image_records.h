#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.h"
#include "data/table/columns.h"

// The binary formats of CIFAR-10, CIFAR-100 and STL-10. A file has no header, only records of a
// fixed size. Each record has its label bytes, if any, and then an image's red, green and blue
// planes.

namespace nestgrad {

/// Parses a file in one of these formats, or returns nullopt if neither its name nor its content
/// suggests one. Throws an InputError if the file is in such a format but is truncated or damaged.
std::optional<Dataset> parse_image_records(std::string_view bytes, const std::string& source,
                                           const Notify& notify);

/// Returns the names of the training files, in order, if `folder` is the unpacked archive of one of
/// these data sets. Otherwise the result is empty. Throws an InputError for CIFAR's Python version.
std::vector<std::string> training_records_in(const std::string& folder);
/// Reads the files that `training_records_in` found, and concatenates their rows.
Dataset read_training_records(const std::string& folder, const std::vector<std::string>& names,
                              const Notify& notify);

/// Returns whether the bytes are an STL-10 label file, which has one byte from 1 to 10 per image.
bool is_stl_labels(std::string_view bytes);
/// Returns the label file that accompanies an STL-10 image file, such as "train_y.bin" for
/// "train_X.bin". Either may be gzipped. Returns "" if there is no such file.
std::string stl_labels_beside(const std::string& images);

}  // namespace nestgrad
