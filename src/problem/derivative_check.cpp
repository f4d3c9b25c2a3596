#include "nestgrad/problem/derivative_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace nestgrad {
namespace {

/// Evaluates a function at the Checker's current point. It returns nullopt if the problem does not
/// provide that function's value.
using Function = std::function<std::optional<double>()>;

/// Holds the test point (x, y), and records comparisons of derivatives at that point in a report.
template <class T>
class Checker {
 public:
  /// The weight with which oracles are called. It is not 1, so that an oracle that ignores the
  /// weight fails.
  static constexpr T kWeight = 0.75;

  template <class Problem>
  Checker(Problem& problem, Index x_size, Index y_size, const CheckOptions& options)
      : x(Vector<T>::Zero(x_size)),
        y(Vector<T>::Zero(y_size)),
        options_(options),
        key_{options.seed},
        random_(key_.child("check")) {
    if (options_.tolerance == 0) options_.tolerance = std::is_same_v<T, float> ? 2e-2 : 1e-6;
    problem.initialize(x, y);
    x = near(x);
    y = near(y);
  }

  Vector<T> normal(Index size) {
    Vector<T> values(size);
    for (T& value : values) value = static_cast<T>(random_.normal());
    return values;
  }
  /// Returns `point` plus normal noise with the standard deviation `CheckOptions::distance`.
  Vector<T> near(const Vector<T>& point) {
    return point + static_cast<T>(options_.distance) * normal(point.size());
  }

  /// Draws a batch whose rows this Checker owns. If the problem has blocks, the batch belongs to
  /// the last block.
  Batch draw(const Population& population, std::string_view name, Index blocks = 0) {
    std::vector<Index>& rows = rows_.emplace_back(options_.batch);
    const Index run = blocks > 0 ? options_.batch : 0, first = (blocks - 1) * run;
    population.draw(key_.child(name), first, rows, run);
    return {rows, first, first + options_.batch, key_.child(name)};
  }

  /// Compares `claimed` with kWeight times the finite differences of `function` in `variable`.
  /// `function` must read `variable`, which is perturbed in place and then restored.
  void differentiate(const std::string& method, const char* name, Vector<T>& variable,
                     const Function& function, const Vector<T>& claimed) {
    if (variable.size() == 0) return;
    if (!function()) {
      if (std::count(report.unchecked.begin(), report.unchecked.end(), method) == 0) {
        report.unchecked.push_back(method);
      }
      return;
    }
    const Vector<T> gradient = claimed / kWeight;
    Vector<T> expected = gradient;
    for (const Index i : coordinates_to_try(gradient)) {
      expected[i] = static_cast<T>(nearest_difference(function, variable[i], gradient[i]));
    }
    compare(method, name, gradient, expected);
  }

  /// Records the coordinate at which two vectors differ most. The error is relative to the largest
  /// expected entry, and NaN counts as an infinite error.
  void compare(const std::string& method, const char* name, const Vector<T>& claimed,
               const Vector<T>& expected) {
    if (claimed.size() == 0) return;
    Index worst = 0;
    double scale = std::sqrt(std::numeric_limits<T>::epsilon());
    const auto error = [&](Index i) {
      const double gap = std::abs(double{claimed[i]} - expected[i]);
      return std::isnan(gap) ? std::numeric_limits<double>::infinity() : gap;
    };
    for (Index i = 0; i < claimed.size(); ++i) {
      if (error(i) > error(worst)) worst = i;
      scale = std::max<double>(scale, std::abs(expected[i]));
    }
    const double relative = error(worst) / scale;
    report.comparisons.push_back({method, name, worst, claimed[worst], expected[worst], relative,
                                  relative <= options_.tolerance});
  }

  Vector<T> x;
  Vector<T> y;
  DerivativeReport report;

 private:
  /// Returns all coordinates if there are few. Otherwise half of those returned have the largest
  /// claimed derivatives, and the others are random.
  std::vector<Index> coordinates_to_try(const Vector<T>& claimed) {
    std::vector<Index> order(claimed.size());
    std::iota(order.begin(), order.end(), 0);
    const Index count = options_.coordinates;
    if (claimed.size() <= count) return order;
    if (claimed.allFinite()) {
      std::nth_element(
          order.begin(), order.begin() + count / 2, order.end(),
          [&](Index a, Index b) { return std::abs(claimed[a]) > std::abs(claimed[b]); });
    }
    for (Index i = count / 2; i < count; ++i) {
      std::swap(order[i], order[i + random_.below(claimed.size() - i)]);
    }
    order.resize(count);
    return order;
  }

  /// Computes central differences with several step lengths, and returns the one closest to
  /// `claimed`. No single length is safe: a long step may cross a kink, and a short one loses
  /// digits.
  static double nearest_difference(const Function& function, T& coordinate, double claimed) {
    const T centre = coordinate;
    const T usual = std::cbrt(std::numeric_limits<T>::epsilon()) * std::max<T>(1, std::abs(centre));
    double nearest = std::numeric_limits<double>::quiet_NaN();
    for (const T step : {usual, usual * 8, usual / 8, usual / 64}) {
      const T above = coordinate = centre + step;
      const double value_above = function().value();
      const T below = coordinate = centre - step;
      const double difference = (value_above - function().value()) / (double{above} - below);
      if (!(std::abs(nearest - claimed) <= std::abs(difference - claimed))) nearest = difference;
    }
    coordinate = centre;
    return nearest;
  }

  CheckOptions options_;
  RandomKey key_;
  Random random_;
  std::vector<std::vector<Index>> rows_;
};

template <class T>
struct Derivatives {
  Vector<T> x;
  Vector<T> y;
};

/// Calls `oracle` on two zero vectors, and returns what it added to them.
template <class T, class Oracle>
Derivatives<T> collect(Index x_size, Index y_size, const Oracle& oracle) {
  Derivatives<T> sums{Vector<T>::Zero(x_size), Vector<T>::Zero(y_size)};
  oracle(Gradient<T>{sums.x, sums.y});
  return sums;
}

template <class T>
void differentiate_both(Checker<T>& check, const std::string& method, const Function& function,
                        const Derivatives<T>& claimed) {
  check.differentiate(method, "x", check.x, function, claimed.x);
  check.differentiate(method, "y", check.y, function, claimed.y);
}

template <class T>
void compare_both(Checker<T>& check, const std::string& method, const Derivatives<T>& claimed,
                  const Derivatives<T>& expected) {
  check.compare(method, "x", claimed.x, expected.x);
  check.compare(method, "y", claimed.y, expected.y);
}

/// Tests that an oracle adds a weighted sum, which needs no function value. One call on the whole
/// batch must equal many smaller calls: on each half of the batch (if `splits` is set), twice with
/// half the weight, and for one variable at a time. Only failures stay in the report.
template <class T, class Oracle>
void check_adding(Checker<T>& check, const std::string& method, const Batch& batch, bool splits,
                  Index first_size, const char* first_name, Index y_size, const Oracle& oracle) {
  const Index cut = splits ? batch.size() / 2 : 0;
  const auto at_once = [&](Gradient<T> sum) { oracle(batch, check.kWeight, sum); };
  const auto in_parts = [&](Gradient<T> sum) {
    for (const Batch& part : {batch.slice(0, cut), batch.slice(cut, batch.size() - cut)}) {
      for (int half = 0; half < 2 && part.size() > 0; ++half) {
        if (sum.wants_x()) oracle(part, check.kWeight / 2, Gradient<T>{.x = sum.x});
        if (sum.wants_y()) oracle(part, check.kWeight / 2, Gradient<T>{.y = sum.y});
      }
    }
  };
  const Derivatives<T> whole = collect<T>(first_size, y_size, at_once),
                       parts = collect<T>(first_size, y_size, in_parts);
  const std::string name = method + ", which must add at.weight times a sum over the rows,";
  check.compare(name, first_name, parts.x, whole.x);
  check.compare(name, "y", parts.y, whole.y);
  std::erase_if(check.report.comparisons,
                [&](auto& one) { return one.method == name && one.passed; });
}

template <class T>
double dot_in_double(const Vector<T>& a, const Vector<T>& b) {
  return a.template cast<double>().dot(b.template cast<double>());
}

}  // namespace

bool DerivativeReport::passed() const {
  return std::all_of(comparisons.begin(), comparisons.end(),
                     [](const DerivativeComparison& comparison) { return comparison.passed; });
}

std::string DerivativeReport::text() const {
  std::string lines;
  for (const DerivativeComparison& c : comparisons) {
    lines +=
        fmt::format("{:5} {}{} in {}: relative error {:.1e}", c.passed ? "ok" : "WRONG", c.method,
                    c.method.ends_with(',') ? "" : ",", c.variable, c.relative_error);
    if (!c.passed) {
      lines += fmt::format("; coordinate {} is {:.6g}, but should be {:.6g}", c.coordinate,
                           c.claimed, c.expected);
    }
    lines += '\n';
  }
  for (const std::string& method : unchecked) {
    lines += fmt::format(
        "{:5} {}: not checked, because the problem gives no value for its function\n", "-", method);
  }
  return lines;
}

template <class T>
DerivativeReport check_derivatives(BilevelProblem<T>& problem, const CheckOptions& options) {
  const BilevelLayout& layout = problem.layout();
  const Index x_size = layout.x_set.size();
  Checker<T> check(problem, x_size, layout.y_size, options);
  const Vector<T>&x = check.x, &y = check.y;
  const Vector<T> x2 = check.near(x), y2 = check.near(y), v = check.normal(y.size());
  const Batch lower = check.draw(layout.lower_rows, "lower");
  const Batch upper = check.draw(layout.upper_rows, "upper");
  const std::array<Point<T>, 2> points{{{check.kWeight, x, y}, {-0.25, x2, y2}}};
  const std::array<DirectedPoint<T>, 2> directed{{{check.kWeight, x, y, v}, {-0.25, x2, y2, y}}};

  // These two return an oracle's derivatives with x indexed by row. With `x_per_lower_row`, the
  // lower oracles index x by slot, and the upper oracles are not asked for x.
  const auto on_lower = [&](const auto& oracle) {
    if (!layout.x_per_lower_row) return collect<T>(x_size, y.size(), oracle);
    const Derivatives<T> by_slot = collect<T>(lower.slots, y.size(), oracle);
    Derivatives<T> by_row{Vector<T>::Zero(x_size), by_slot.y};
    for (Index i = 0; i < lower.slots; ++i) by_row.x[lower.rows[i]] += by_slot.x[i];
    return by_row;
  };
  const auto on_upper = [&](const auto& oracle) {
    return collect<T>(x_size, y.size(), [&](Gradient<T> sum) {
      oracle(layout.x_per_lower_row ? Gradient<T>{.y = sum.y} : sum);
    });
  };

  const bool splits = options.splits_batches && layout.chunk == 1, by_slot = layout.x_per_lower_row;
  check_adding(check, "lower", lower, splits, by_slot ? lower.slots : x_size, "x", y.size(),
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.lower(rows, {weight, x, y}, sum);
               });
  check_adding(check, "upper", upper, splits, by_slot ? 0 : x_size, "x", y.size(),
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.upper(rows, {weight, x, y}, sum);
               });
  differentiate_both(
      check, "lower", [&] { return problem.lower_value(lower, x, y); },
      on_lower([&](Gradient<T> sum) { problem.lower(lower, points[0], sum); }));
  differentiate_both(
      check, "upper", [&] { return problem.upper_value(upper, x, y); },
      on_upper([&](Gradient<T> sum) { problem.upper(upper, points[0], sum); }));
  if (options.compares_fused) {
    compare_both(check, "lower_fused",
                 on_lower([&](Gradient<T> sum) { problem.lower_fused(lower, points, sum); }),
                 on_lower([&](Gradient<T> sum) {
                   problem.BilevelProblem<T>::lower_fused(lower, points, sum);
                 }));
    compare_both(check, "upper_fused",
                 on_upper([&](Gradient<T> sum) { problem.upper_fused(upper, points, sum); }),
                 on_upper([&](Gradient<T> sum) {
                   problem.BilevelProblem<T>::upper_fused(upper, points, sum);
                 }));
  }
  if (!layout.has_curvature) return check.report;

  const auto slope_along_v = [&] {
    Vector<T> gradient = Vector<T>::Zero(y.size());
    problem.lower(lower, {1, x, y}, {.y = gradient});
    return dot_in_double(gradient, v);
  };
  differentiate_both(check, "lower_curvature", slope_along_v, on_lower([&](Gradient<T> sum) {
                       problem.lower_curvature(lower, directed[0], sum);
                     }));
  if (!options.compares_fused) return check.report;
  compare_both(check, "lower_curvature_fused", on_lower([&](Gradient<T> sum) {
                 problem.lower_curvature_fused(lower, directed, sum);
               }),
               on_lower([&](Gradient<T> sum) {
                 problem.BilevelProblem<T>::lower_curvature_fused(lower, directed, sum);
               }));
  return check.report;
}

template <class T>
DerivativeReport check_derivatives(CompositionalProblem<T>& problem, const CheckOptions& options) {
  const CompositionalLayout& layout = problem.layout();
  Checker<T> check(problem, layout.x_set.size(), layout.y_set.size(), options);
  const Vector<T>&x = check.x, &y = check.y;
  const Vector<T> x2 = check.near(x), y2 = check.near(y), u = check.normal(layout.z_size);
  const Batch inner = check.draw(layout.inner_rows, "inner", layout.blocks);
  const Batch outer = check.draw(layout.outer_rows, "outer", layout.blocks);
  const std::array<Point<T>, 2> points{{{check.kWeight, x, y}, {-0.25, x2, y2}}};
  const auto on_both = [&](const auto& oracle) { return collect<T>(x.size(), y.size(), oracle); };
  const auto on_z = [&](const auto& oracle) {
    Vector<T> sum = Vector<T>::Zero(layout.z_size);
    oracle(sum);
    return sum;
  };
  const auto inner_value = [&](T weight) {
    return on_z([&](View<T> sum) { problem.inner(inner, {weight, x, y}, sum); });
  };
  Vector<T> z = check.near(inner_value(1 / static_cast<T>(inner.size())));

  const bool splits = options.splits_batches && layout.chunk == 1;
  check_adding(check, "inner", inner, splits, z.size(), "z", 0,
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.inner(rows, {weight, x, y}, sum.x);
               });
  check_adding(check, "pullback", inner, splits, x.size(), "x", y.size(),
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.pullback(rows, {weight, x, y}, u, sum);
               });
  Vector<T> unused = z;
  check_adding(check, "outer", outer, splits, x.size(), "x", y.size(),
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.outer(rows, z, {weight, x, y}, unused, sum);
               });
  check_adding(check, "outer", outer, splits, z.size(), "z", 0,
               [&](const Batch& rows, T weight, Gradient<T> sum) {
                 problem.outer(rows, z, {weight, x, y}, sum.x, {});
               });

  differentiate_both(
      check, "pullback", [&] { return dot_in_double(inner_value(1), u); },
      on_both([&](Gradient<T> sum) { problem.pullback(inner, points[0], u, sum); }));

  const Function f = [&] { return problem.outer_value(outer, z, x, y); };
  Vector<T> in_z = Vector<T>::Zero(z.size());
  differentiate_both(check, "outer", f, on_both([&](Gradient<T> sum) {
                       problem.outer(outer, z, points[0], in_z, sum);
                     }));
  check.differentiate("outer", "z", z, f, in_z);

  const Derivatives<T> regularisers = on_both([&](Gradient<T> sum) {
    problem.add_h_gradient(x, sum.x);
    problem.add_r_gradient(y, sum.y);
  });
  if (problem.h_value(x) || !regularisers.x.isZero(0)) {
    check.differentiate(
        "add_h_gradient", "x", check.x, [&] { return problem.h_value(x); },
        check.kWeight * regularisers.x);
  }
  if (problem.r_value(y) || !regularisers.y.isZero(0)) {
    check.differentiate(
        "add_r_gradient", "y", check.y, [&] { return problem.r_value(y); },
        check.kWeight * regularisers.y);
  }
  if (!options.compares_fused) return check.report;

  check.compare("inner_fused", "z",
                on_z([&](View<T> sum) { problem.inner_fused(inner, points, sum); }),
                check.kWeight * inner_value(1) +
                    on_z([&](View<T> sum) { problem.inner(inner, points[1], sum); }));
  compare_both(check, "chain",
               on_both([&](Gradient<T> sum) { problem.chain(outer, inner, z, points[0], sum); }),
               on_both([&](Gradient<T> sum) {
                 problem.CompositionalProblem<T>::chain(outer, inner, z, points[0], sum);
               }));
  return check.report;
}

template DerivativeReport check_derivatives(BilevelProblem<float>&, const CheckOptions&);
template DerivativeReport check_derivatives(BilevelProblem<double>&, const CheckOptions&);
template DerivativeReport check_derivatives(CompositionalProblem<float>&, const CheckOptions&);
template DerivativeReport check_derivatives(CompositionalProblem<double>&, const CheckOptions&);

}  // namespace nestgrad
