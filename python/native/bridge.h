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

/// A one-dimensional array that Python reads through the buffer protocol. Using that protocol keeps
/// the module independent of NumPy's version.
struct Span {
  const void* data;
  Index size;
  Index item_bytes;
  std::string format;
  /// Keeps the values alive for as long as Python holds a view of them.
  std::shared_ptr<const void> owner;

  /// Returns a view of `values` that `owner` keeps alive, or a copy of them if there is no owner.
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

/// Lets C++ code that has released the GIL call the methods of a Python `Bridge` (see _bridge.py).
class Bridge {
 public:
  /// The Bridge does not own `target`, so it may be used only until the module function that
  /// received `target` returns.
  explicit Bridge(py::handle target) : target_(target) { std::fegetenv(&python_environment_); }

  /// Makes later calls pass views of the solver's vectors to Python, instead of copies. `owner`
  /// must keep those vectors alive.
  void pass_views_owned_by(const std::shared_ptr<const void>& owner) { owner_ = owner; }

  /// Calls the Python method, and returns `read(result)`. The GIL is held during both. A Python
  /// exception is rethrown as an Error.
  template <class Read, class... Arguments>
  auto call(const char* method, const Read& read, const Arguments&... arguments) const {
    const py::gil_scoped_acquire gil;
    const ScopedFloatEnvironment as_in_python(python_environment_);
    try {
      return read(target_(method, converted(arguments)...));
    } catch (const py::error_already_set& error) {
      const auto [status, message] =
          target_.attr("describe")(error.value()).template cast<std::pair<int, std::string>>();
      throw Error(static_cast<Status>(status), message);
    }
  }

  /// Calls the Python method, and converts its result to `Result`.
  template <class Result, class... Arguments>
  Result get(const char* method, const Arguments&... arguments) const {
    return call(
        method, [](const py::object& result) { return result.cast<Result>(); }, arguments...);
  }

 private:
  /// Switches to another floating-point environment for the length of a scope. The solver flushes
  /// denormals to zero, and neither Python nor any thread that Python starts may inherit that mode.
  class ScopedFloatEnvironment {
   public:
    explicit ScopedFloatEnvironment(const std::fenv_t& wanted) {
      std::fegetenv(&before_);
      std::fesetenv(&wanted);
    }
    ScopedFloatEnvironment(const ScopedFloatEnvironment&) = delete;
    ScopedFloatEnvironment& operator=(const ScopedFloatEnvironment&) = delete;
    ~ScopedFloatEnvironment() { std::fesetenv(&before_); }

   private:
    std::fenv_t before_{};
  };

  /// These overloads convert each argument of `call` to the form that Python receives.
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
  std::fenv_t python_environment_{};
  std::weak_ptr<const void> owner_;
};

}  // namespace nestgrad::python
