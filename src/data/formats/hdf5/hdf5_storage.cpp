#include "data/formats/hdf5/hdf5_storage.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

void require_filters(hid_t properties, const std::string& place) {
  for (int k = 0; k < checked(H5Pget_nfilters(properties)); ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = checked(H5Pget_filter2(properties, k, nullptr, nullptr, nullptr,
                                                       name.size() - 1, name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(fmt::format(
        "{} is compressed by {}, for which this HDF5 library has no plug-in; save it with "
        "compression=\"gzip\"",
        place, name[0] != 0 ? quote(name.data()) : fmt::format("the filter {}", filter)));
  }
}

std::string virtual_name(ssize_t (*get)(hid_t, std::size_t, char*, std::size_t), hid_t properties,
                         std::size_t part) {
  std::string name(checked(get(properties, part, nullptr, 0)), '\0');
  checked(get(properties, part, name.data(), name.size() + 1));
  // A percent sign is doubled, since "%b" stands for the number of a block.
  for (std::size_t at = 0; (at = name.find("%%", at)) != std::string::npos;) name.erase(at++, 1);
  return name;
}

/// Returns the file of a virtual dataset's part, or "". It looks where the HDF5 library does.
Path locate_part(const Path& name, const Path& virtual_file) {
  if (name == ".") return virtual_file;
  const Path folder = virtual_file.parent_path(),
             relative = name.is_absolute() ? name.filename() : name;
  if (name.is_absolute() && file_exists(name)) return name;
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes != nullptr ? prefixes : "");
  for (std::string prefix; std::getline(list, prefix, ':');) {
    if (prefix.starts_with("${ORIGIN}")) prefix.replace(0, 9, folder);
    if (file_exists(prefix / relative)) return prefix / relative;
  }
  for (const Path& candidate : {folder / relative, relative}) {
    if (file_exists(candidate)) return candidate;
  }
  return {};
}

void require_values(hid_t dataset, const std::string& path, const std::string& place, int depth);

void require_parts(hid_t dataset, hid_t properties, const std::string& path,
                   const std::string& place, int depth) {
  constexpr int kDeepest = 4;
  if (depth > kDeepest) throw InputError(place + " is a virtual dataset that refers to itself");
  std::size_t count = 0;
  checked(H5Pget_virtual_count(properties, &count));
  hssize_t unmapped = checked(H5Sget_simple_extent_npoints(Hdf5Handle(H5Dget_space(dataset))));
  for (std::size_t part = 0; part < count; ++part) {
    const std::string file = virtual_name(H5Pget_virtual_filename, properties, part);
    const std::string name = virtual_name(H5Pget_virtual_dsetname, properties, part);
    const hssize_t values =
        H5Sget_select_npoints(Hdf5Handle(H5Pget_virtual_vspace(properties, part)));
    // An unlimited mapping ends where its files do, so nothing of it can be missing.
    unmapped = values < 0 ? 0 : unmapped - values;
    if (values < 0) continue;
    const auto refuse = [&](const std::string& fault) {
      throw InputError(
          fmt::format("{} is a virtual dataset, and its part {} {}", place, file, fault));
    };
    const Path found = locate_part(file, path);
    if (found.empty()) refuse("is missing");
    try {
      const Hdf5Handle source(H5Dopen2(open_hdf5(found), name.c_str(), H5P_DEFAULT));
      if (H5Sget_simple_extent_npoints(Hdf5Handle(H5Dget_space(source))) < values)
        refuse("has too few values");
      require_values(source, found, fmt::format("{}: {}", found.string(), quote(name)), depth + 1);
    } catch (const Hdf5Error&) {
      refuse("has no readable dataset " + quote(name));
    }
  }
  if (unmapped > 0) {
    throw InputError(fmt::format("{} is a virtual dataset, and no part gives {} of its values",
                                 place, with_commas(unmapped)));
  }
}

void require_values(hid_t dataset, const std::string& path, const std::string& place, int depth) {
  const Hdf5Handle properties(H5Dget_create_plist(dataset));
  if (H5Pget_layout(properties) == H5D_VIRTUAL)
    return require_parts(dataset, properties, path, place, depth);
  require_filters(properties, place);
  if (H5Dget_storage_size(dataset) == 0 && H5Pget_external_count(properties) == 0) {
    throw InputError(place + " was created, but its values were never written");
  }
}

}  // namespace

void require_stored_values(hid_t dataset, const std::string& path, const std::string& place) {
  require_values(dataset, path, place, 0);
}

double unwritten_share(hid_t dataset) {
  const Hdf5Handle properties(H5Dget_create_plist(dataset)), space(H5Dget_space(dataset));
  if (H5Pget_layout(properties) != H5D_CHUNKED) return 0;
  std::array<hsize_t, H5S_MAX_RANK> whole{}, chunk{};
  const int rank = checked(H5Sget_simple_extent_dims(space, whole.data(), nullptr));
  checked(H5Pget_chunk(properties, rank, chunk.data()));
  double expected = 1;
  for (int axis = 0; axis < rank; ++axis) {
    expected *= std::ceil(static_cast<double>(whole[axis]) / static_cast<double>(chunk[axis]));
  }
  hsize_t written = 0;
  checked(H5Dget_num_chunks(dataset, space, &written));
  return 1 - static_cast<double>(written) / expected;
}

}  // namespace nestgrad
