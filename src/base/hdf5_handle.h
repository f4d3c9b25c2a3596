#pragma once

#include <hdf5.h>

#include <stdexcept>
#include <string>

namespace nestgrad {

/// A failed HDF5 call. The message is the library's innermost reason.
class Hdf5Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Must precede any other HDF5 call. Silences the library's own printing, and stops its exit
/// handler, which can crash after a failed write.
void prepare_hdf5();

[[noreturn]] void throw_hdf5_error();

/// Passes on the result of an HDF5 call, unless it signals failure.
template <class Result>
Result checked(Result result) {
  if (result < 0) throw_hdf5_error();
  return result;
}

/// Owns an HDF5 identifier of any kind.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(checked(id)) {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(other.id_) { other.id_ = H5I_INVALID_HID; }
  ~Hdf5Handle();

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

  /// Writers must call this: a full disk often shows only when a dataset or file is closed.
  void close();

 private:
  hid_t id_;
};

/// Opens a file for reading, without the locks that many cluster file systems lack.
Hdf5Handle open_hdf5(const std::string& path);

}  // namespace nestgrad
