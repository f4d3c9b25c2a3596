#include "data/hdf5_data.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "core/hdf5_handle.h"
#include "data/categories.h"
#include "data/file_bytes.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// One dataset of a user's file.
class Stored {
 public:
  Stored(hid_t file, const char* name, const std::string& path)
      : place(fmt::format("{}: '{}'", path, name)),
        dataset_(H5Dopen2(file, name, H5P_DEFAULT)),
        type_(H5Dget_type(dataset_)),
        space_(H5Dget_space(dataset_)) {
    std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(space_)));
    checked(H5Sget_simple_extent_dims(space_, sizes.data(), nullptr));
    double count = 1;
    for (const hsize_t extent : sizes) count *= static_cast<double>(extent);
    if (sizes.empty() || count == 0) throw InputError(place + " has no rows");
    require_memory(count * (is_bytes() ? 1 : std::max<double>(4, H5Tget_size(type_))), place);
    shape.assign(sizes.begin(), sizes.end());
    size = static_cast<Index>(count);
  }

  bool is_text() const { return H5Tget_class(type_) == H5T_STRING; }
  bool is_bytes() const {
    return H5Tget_class(type_) == H5T_INTEGER && H5Tget_size(type_) == 1 &&
           H5Tget_sign(type_) == H5T_SGN_NONE;
  }

  template <class T>
  std::vector<T> numbers(hid_t memory_type) const {
    const H5T_class_t family = H5Tget_class(type_);  // h5py stores bool as an enumeration.
    if (family != H5T_INTEGER && family != H5T_FLOAT && family != H5T_ENUM) {
      throw InputError(place + " does not hold numbers");
    }
    std::vector<T> values(size);
    read(memory_type, values.data());
    return values;
  }

  void add_texts(CategoryBuilder& builder) const {
    const Hdf5Handle memory_type(H5Tcopy(type_));
    if (checked(H5Tis_variable_str(type_)) > 0) {
      std::vector<char*> texts(size);
      read(memory_type, texts.data());
      for (const char* text : texts) builder.add(text != nullptr ? text : "");
      checked(H5Dvlen_reclaim(memory_type, space_, H5P_DEFAULT, texts.data()));
      return;
    }
    const std::size_t width = H5Tget_size(type_);
    std::string texts(size * width, '\0');
    read(memory_type, texts.data());
    for (Index i = 0; i < size; ++i) {
      const std::string_view text = std::string_view(texts).substr(i * width, width);
      builder.add(text.substr(0, text.find('\0')));
    }
  }

  std::string place;
  std::vector<Index> shape;
  Index size = 0;

 private:
  void read(hid_t memory_type, void* values) const {
    checked(H5Dread(dataset_, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  }

  Hdf5Handle dataset_;
  Hdf5Handle type_;
  Hdf5Handle space_;
};

Categories read_categories(hid_t file, const char* name, const Dataset& data) {
  if (checked(H5Lexists(file, name, H5P_DEFAULT)) == 0) return {};
  const Stored stored(file, name, data.source);
  if (stored.size != data.rows) {
    throw InputError(fmt::format("{} has {} values, but 'features' has {} rows", stored.place,
                                 stored.size, data.rows));
  }
  CategoryBuilder builder;
  if (stored.is_text()) {
    stored.add_texts(builder);
    return builder.finish();
  }
  Index row = 0;
  for (const double number : stored.numbers<double>(H5T_NATIVE_DOUBLE)) {
    if (std::isnan(number)) throw InputError(fmt::format("{} is NaN in row {}", stored.place, row));
    builder.add(number);
    ++row;
  }
  return builder.finish();
}

Dataset read_file(const std::string& path) {
  const Hdf5Handle file = open_hdf5(path);
  if (checked(H5Lexists(file, "features", H5P_DEFAULT)) == 0) {
    throw InputError(path + " has no dataset named 'features'");
  }
  const Stored features(file, "features", path);
  if (features.shape.size() > 4) throw InputError(features.place + " has more than 4 dimensions");
  Dataset data;
  data.source = path;
  data.rows = features.shape[0];
  data.shape.assign(features.shape.begin() + 1, features.shape.end());
  if (data.shape.empty()) data.shape = {1};
  if (features.is_bytes()) {
    data.bytes = features.numbers<std::uint8_t>(H5T_NATIVE_UINT8);
  } else {
    data.numbers = features.numbers<float>(H5T_NATIVE_FLOAT);
  }
  data.labels = read_categories(file, "labels", data);
  data.groups = read_categories(file, "groups", data);
  return data;
}

}  // namespace

bool is_hdf5(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return false;  // Looking would drain a pipe.
  std::ifstream file(path, std::ios::binary);
  std::array<char, 8> start{};
  // The signature is at the start, or after a block of the user's, as in MATLAB's files.
  for (std::streamoff at = 0; file.seekg(at).read(start.data(), start.size());
       at = std::max<std::streamoff>(512, 2 * at)) {
    if (std::string_view(start.data(), start.size()) == "\x89HDF\r\n\x1A\n") return true;
  }
  return false;
}

Dataset read_hdf5_data(const std::string& path) {
  try {
    return read_file(path);
  } catch (const Hdf5Error& error) {
    throw InputError(fmt::format("{} cannot be read as HDF5 ({})", path, error.what()));
  }
}

}  // namespace nestgrad
