#pragma once

#include <initializer_list>
#include <optional>

#include "bridge.h"
#include "nestgrad/problem/any_problem.h"

// Adapters that present a problem written in Python as a C++ problem. A Python oracle returns a
// mean over its batch, whereas a C++ oracle adds a weighted sum. The adapters therefore multiply
// each result by the weight and the batch's size.

namespace nestgrad::python {

/// The code that the bilevel and the compositional adapter share.
template <class T, template <class> class Problem>
class Bridged : public Problem<T> {
 public:
  template <class Layout>
  Bridged(const Layout& layout, const Bridge& bridge) : Problem<T>(layout), bridge_(bridge) {}

  void initialize(View<T> x, View<T> y) override { add("start", 1, {x, y}); }

  Metrics evaluate(ConstView<T> x, ConstView<T> y) override {
    Metrics metrics;
    using Pairs = std::vector<std::pair<std::string, double>>;
    for (const auto& [name, value] : bridge_.get<Pairs>("evaluate", x, y))
      metrics.push_back({name, value});
    return metrics;
  }

 protected:
  const Bridge& bridge() const { return bridge_; }

  /// Calls a Python method that returns one array for each of `sums`, and adds `weight` times each
  /// array to its sum. The method may return None in place of an array of zeros.
  template <class... Arguments>
  void add(const char* method, T weight, std::initializer_list<View<T>> sums,
           const Arguments&... arguments) {
    const auto read = [&](const py::sequence& arrays) {
      std::size_t i = 0;
      for (View<T> sum : sums) {
        const py::object array = arrays[i++];
        if (sum.size() == 0 || array.is_none()) continue;
        const py::buffer_info values = py::buffer(array).request();
        sum += weight * Vector<T>::Map(static_cast<const T*>(values.ptr), values.size);
      }
    };
    bridge_.call(method, read, arguments...);
  }

  /// Calls a Python oracle that returns mean gradients in x and y, and adds their weighted sums.
  template <class... Vectors>
  void add_gradient(const char* method, const Batch& batch, T weight, const Gradient<T>& sum,
                    const Vectors&... at) {
    add(method, weight * batch.size(), {sum.x, sum.y}, batch, sum.wants_x(), sum.wants_y(), at...);
  }

  /// Returns a function's sum over the batch, or nullopt if the Python method returns None.
  template <class... Vectors>
  std::optional<double> total(const char* method, const Batch& batch, const Vectors&... at) {
    const auto mean = bridge_.get<std::optional<double>>("value", method, batch, at...);
    return mean ? std::optional(*mean * batch.size()) : std::nullopt;
  }

 private:
  const Bridge& bridge_;
};

template <class T>
class BridgedBilevel final : public Bridged<T, BilevelProblem> {
 public:
  using Bridged<T, BilevelProblem>::Bridged;

  void lower(const Batch& batch, const Point<T>& at, Gradient<T> sum) override {
    this->add_gradient("lower", batch, at.weight, sum, at.x, at.y);
  }
  void upper(const Batch& batch, const Point<T>& at, Gradient<T> sum) override {
    this->add_gradient("upper", batch, at.weight, sum, at.x, at.y);
  }
  void lower_curvature(const Batch& batch, const DirectedPoint<T>& at, Gradient<T> sum) override {
    this->add_gradient("lower_curvature", batch, at.weight, sum, at.x, at.y, at.v);
  }
  std::optional<double> lower_value(const Batch& batch, ConstView<T> x, ConstView<T> y) override {
    return this->total("lower_value", batch, x, y);
  }
  std::optional<double> upper_value(const Batch& batch, ConstView<T> x, ConstView<T> y) override {
    return this->total("upper_value", batch, x, y);
  }
};

template <class T>
class BridgedCompositional final : public Bridged<T, CompositionalProblem> {
 public:
  using Bridged<T, CompositionalProblem>::Bridged;

  void inner(const Batch& batch, const Point<T>& at, View<T> sum) override {
    this->add("inner", at.weight * batch.size(), {sum}, batch, at.x, at.y);
  }
  void outer(const Batch& batch, ConstView<T> z, const Point<T>& at, View<T> sum_z,
             Gradient<T> sum) override {
    this->add("outer", at.weight * batch.size(), {sum_z, sum.x, sum.y}, batch, sum.wants_x(),
              sum.wants_y(), z, at.x, at.y);
  }
  void pullback(const Batch& batch, const Point<T>& at, ConstView<T> u, Gradient<T> sum) override {
    this->add_gradient("pullback", batch, at.weight, sum, at.x, at.y, u);
  }
  std::optional<double> outer_value(const Batch& batch, ConstView<T> z, ConstView<T> x,
                                    ConstView<T> y) override {
    return this->total("outer_value", batch, z, x, y);
  }
  void add_h_gradient(ConstView<T> x, View<T> sum) override {
    if (has_h_) this->add("h_gradient", 1, {sum}, x);
  }
  void add_r_gradient(ConstView<T> y, View<T> sum) override {
    if (has_r_) this->add("r_gradient", 1, {sum}, y);
  }
  std::optional<double> h_value(ConstView<T> x) override { return has_h_ ? term("h_value", x) : 0; }
  std::optional<double> r_value(ConstView<T> y) override { return has_r_ ? term("r_value", y) : 0; }

 private:
  std::optional<double> term(const char* method, const ConstView<T>& at) const {
    return this->bridge().template get<std::optional<double>>(method, at);
  }

  const bool has_h_ = this->bridge().template get<bool>("has_term", "h");
  const bool has_r_ = this->bridge().template get<bool>("has_term", "r");
};

}  // namespace nestgrad::python
