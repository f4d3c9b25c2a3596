#pragma once

#include "bridge.h"

namespace nestgrad::python {

/// Owns a Python object for C++ code that does not hold the GIL, and calls its methods.
class PythonObject {
 public:
  /// The caller holds the GIL. The bridge must outlive this object.
  PythonObject(const Bridge& bridge, py::object object)
      : bridge_(bridge), object_(new py::object(std::move(object)), [](py::object* owned) {
          const py::gil_scoped_acquire gil;
          delete owned;
        }) {}

  template <class Read, class... Arguments>
  auto call(const char* method, const Read& read, const Arguments&... arguments) const {
    return bridge_.call("invoke", read, *object_, method, arguments...);
  }
  template <class Result, class... Arguments>
  Result get(const char* method, const Arguments&... arguments) const {
    return bridge_.get<Result>("invoke", *object_, method, arguments...);
  }
  template <class... Arguments>
  void run(const char* method, const Arguments&... arguments) const {
    call(
        method, [](const py::object& /*result*/) {}, arguments...);
  }

 private:
  const Bridge& bridge_;
  std::shared_ptr<py::object> object_;
};

/// Vectors reach Python as addresses, by which it also knows their copies on a device.
inline std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

}  // namespace nestgrad::python
