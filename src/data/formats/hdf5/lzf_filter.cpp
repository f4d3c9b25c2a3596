#include "data/formats/hdf5/lzf_filter.h"

#ifdef NESTGRAD_HAS_LZF
// The header has no linkage specification of its own.
extern "C" {
#include <lzf.h>
}
#endif

#include "base/hdf5_handle.h"

namespace nestgrad {

#ifdef NESTGRAD_HAS_LZF
namespace {

/// The filter's third parameter is the size of an unpacked chunk. Returns 0 if it fails.
std::size_t unpack_lzf(unsigned flags, std::size_t count, const unsigned* parameters,
                       std::size_t bytes, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || count < 3) return 0;
  void* chunk = H5allocate_memory(parameters[2], false);
  const unsigned size = chunk == nullptr ? 0 : lzf_decompress(*buffer, bytes, chunk, parameters[2]);
  if (size == 0) {
    H5free_memory(chunk);
    return 0;
  }
  H5free_memory(*buffer);
  *buffer = chunk;
  *capacity = parameters[2];
  return size;
}

}  // namespace

void register_lzf_filter() {
  constexpr H5Z_filter_t kLzf = 32000;
  static const H5Z_class2_t kFilter{H5Z_CLASS_T_VERS, kLzf,    0,         1, "lzf",
                                    nullptr,          nullptr, unpack_lzf};
  if (H5Zfilter_avail(kLzf) <= 0) checked(H5Zregister(&kFilter));
}
#else
void register_lzf_filter() {}
#endif

}  // namespace nestgrad
