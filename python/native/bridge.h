#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cfenv>
#include <memory>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/core/error.h"
#include "nestgrad/core/vector.h"

namespace nestgrad::python {

namespace py = pybind11;

/// Values that Python reads through the buffer protocol, which no version of NumPy is tied to.
struct Span {
  const void* data;
  Index size;
  Index item_bytes;
  std::string format;
  /// Keeps them alive for as long as Python holds a view.
  std::shared_ptr<const void> owner;

  /// With no owner, it holds a copy.
  template <class T>
  static Span of(const T* values, Index size, std::shared_ptr<const void> owner = {}) {
    if (!owner) {
      const auto copy = std::make_shared<std::vector<T>>(values, values + size);
      values = copy->data();
      owner = copy;
    }
    return {values, size, sizeof(T), py::format_descriptor<T>::format(), std::move(owner)};
  }
};

/// Calls the methods of _bridge.py's Bridge from code that has released the GIL.
class Bridge {
 public:
  /// It borrows the object, so it may be used only until the module's function returns.
  explicit Bridge(py::handle target) : target_(target) { std::fegetenv(&python_arithmetic_); }

  /// From now on Python gets views of the solver's vectors, which `owner` keeps, and not copies.
  void lend_from(const std::shared_ptr<const void>& owner) { owner_ = owner; }

  /// Hands the method's result to `read`, with the GIL held. An exception becomes an Error.
  template <class Read, class... Arguments>
  auto call(const char* method, const Read& read, const Arguments&... arguments) const {
    const py::gil_scoped_acquire gil;
    const Arithmetic as_in_python(python_arithmetic_);
    try {
      return read(target_(method, converted(arguments)...));
    } catch (const py::error_already_set& error) {
      const auto [status, message] =
          target_.attr("describe")(error.value()).template cast<std::pair<int, std::string>>();
      throw Error(static_cast<Status>(status), message);
    }
  }

  template <class Result, class... Arguments>
  Result get(const char* method, const Arguments&... arguments) const {
    return call(
        method, [](const py::object& result) { return result.cast<Result>(); }, arguments...);
  }

 private:
  /// The solver flushes denormals, which Python, and any thread that it starts, must not inherit.
  class Arithmetic {
   public:
    explicit Arithmetic(const std::fenv_t& wanted) {
      std::fegetenv(&before_);
      std::fesetenv(&wanted);
    }
    Arithmetic(const Arithmetic&) = delete;
    Arithmetic& operator=(const Arithmetic&) = delete;
    ~Arithmetic() { std::fesetenv(&before_); }

   private:
    std::fenv_t before_{};
  };

  template <class T>
  const T& converted(const T& value) const {
    return value;
  }
  template <class T>
  Span converted(const ConstView<T>& values) const {
    return Span::of(values.data(), values.size(), owner_.lock());
  }
  py::tuple converted(const Batch& batch) const {
    return py::make_tuple(Span::of(batch.rows.data(), batch.size(), owner_.lock()), batch.key.seed,
                          batch.key.stream, batch.key.step, batch.first_slot);
  }
  py::bytes converted(const std::string& text) const { return text; }
  py::dict converted(const Metrics& metrics) const {
    py::dict values;
    for (const Metric& metric : metrics) values[metric.name.c_str()] = metric.value;
    return values;
  }

  py::handle target_;
  std::fenv_t python_arithmetic_{};
  std::weak_ptr<const void> owner_;
};

}  // namespace nestgrad::python
