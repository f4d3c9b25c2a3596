#pragma once

namespace nestgrad {

/// Teaches the HDF5 library to unpack LZF, which h5py offers beside gzip. It does nothing if
/// nestgrad was built without liblzf, or if the library has that filter already.
void register_lzf_filter();

}  // namespace nestgrad
