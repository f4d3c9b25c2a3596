#include "problems/portfolio/weight_bounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/dataset.h"

namespace nestgrad {
namespace {

/// Bounds that miss by no more than this are met, as ten caps of 0.1 are.
constexpr double kBoundsRounding = 1e-12;

/// A sum of terms clamp(value - shift, lower, upper), and how fast it falls as the shift grows.
struct ClampedSum {
  double value = 0;
  double slope = 0;

  void add(double term, double lower, double upper, double term_slope = 1) {
    value += std::min(std::max(term, lower), upper);
    slope += term > lower && term < upper ? term_slope : 0;
  }
};

/// Returns the shift in [low, high] at which `sum_at` gives `target`. The sum is piecewise linear,
/// so Newton's method is exact once it is on the right piece. Bisection keeps it in the bracket.
template <class SumAt>
double shift_that_gives(double target, double low, double high, double guess, const SumAt& sum_at) {
  constexpr int kMostNewtonSteps = 30;
  double shift = std::clamp(guess, low, high);
  for (int step = 0;; ++step) {
    const ClampedSum sum = sum_at(shift);
    if (std::abs(sum.value - target) <= 1e-14) return shift;
    (sum.value > target ? low : high) = shift;
    if (sum.slope > 0) shift += (sum.value - target) / sum.slope;
    if (step >= kMostNewtonSteps || !(shift > low && shift < high)) shift = low + (high - low) / 2;
    if (high - low <= 1e-17 || !(shift > low && shift < high)) return shift;
  }
}

}  // namespace

bool WeightBounds::is_simplex() const {
  return lower.maxCoeff() <= 0 && upper.minCoeff() >= 1 &&
         std::ranges::all_of(groups, [](const Group& g) { return g.lower <= 0 && g.upper >= 1; });
}

std::string WeightBounds::obstacle() const {
  double least = groups.empty() ? lower.sum() : 0, most = groups.empty() ? upper.sum() : 0;
  for (const Group& group : groups) {
    const double own_least = lower(group.members).sum(), own_most = upper(group.members).sum();
    if (own_most < group.lower - kBoundsRounding) {
      return fmt::format("the group {} needs at least {}, but its assets may have only {:.6g}",
                         quote(group.name), group.lower, own_most);
    }
    if (own_least > group.upper + kBoundsRounding && group.upper < 1) {
      return fmt::format("the group {} may have at most {}, but its assets need {:.6g}",
                         quote(group.name), group.upper, own_least);
    }
    least += std::max(own_least, group.lower);
    most += std::min(own_most, group.upper);
  }
  if (least > 1 + kBoundsRounding)
    return fmt::format("the weights must sum to 1, but the lower bounds need {:.6g}", least);
  if (most < 1 - kBoundsRounding)
    return fmt::format("the weights must sum to 1, but the upper bounds allow only {:.6g}", most);
  return {};
}

/// The projection is clamp(point - shift, lower, upper), with the shift that makes it sum to 1. A
/// group that this would take past one of its bounds has a shift of its own, which meets that
/// bound.
void WeightBounds::project(std::span<double> point) const {
  View<double> values = Vector<double>::Map(point.data(), size());
  const double low = (values - upper).minCoeff(), high = (values - lower).maxCoeff();
  const auto sum_of = [&](const Group& group, double shift) {
    ClampedSum sum;
    for (const Index i : group.members) sum.add(values[i] - shift, lower[i], upper[i]);
    return sum;
  };
  const double common = shift_that_gives(1, low, high, 0, [&](double shift) {
    ClampedSum total;
    if (groups.empty()) {
      for (Index i = 0; i < size(); ++i) total.add(values[i] - shift, lower[i], upper[i]);
    }
    for (const Group& group : groups) {
      const ClampedSum own = sum_of(group, shift);
      total.add(own.value, group.lower, group.upper, own.slope);
    }
    return total;
  });
  if (groups.empty()) values = (values.array() - common).max(lower.array()).min(upper.array());
  for (const Group& group : groups) {
    const double sum = sum_of(group, common).value;
    const double shift = shift_that_gives(std::clamp(sum, group.lower, group.upper), low, high,
                                          common, [&](double at) { return sum_of(group, at); });
    for (const Index i : group.members)
      values[i] = std::clamp(values[i] - shift, lower[i], upper[i]);
  }
}

Vector<double> WeightBounds::nearest(Vector<double> point) const {
  project({point.data(), point.data() + point.size()});
  return point;
}

/// Every bound is on a sum of nested or disjoint weights, so the greedy choice is the best. It
/// first gives each group its least, and then hands out what is left.
Vector<double> WeightBounds::best_for(const Vector<double>& reward) const {
  std::vector<Index> order = row_numbers(size()), group_of(size(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return reward[i]; });
  const std::vector<Group> all = groups.empty() ? std::vector<Group>{{order}} : groups;
  std::vector<double> sums;
  for (const Group& group : all) {
    for (const Index i : group.members) group_of[i] = std::ssize(sums);
    sums.push_back(lower(group.members).sum());
  }
  Vector<double> weights = lower;
  double left = 1 - lower.sum();
  for (const auto bound : {&Group::lower, &Group::upper}) {
    for (const Index i : order) {
      const Index g = group_of[i];
      const double more = std::min({upper[i] - weights[i], all[g].*bound - sums[g], left});
      if (more <= 0) continue;
      weights[i] += more, sums[g] += more, left -= more;
    }
  }
  return weights;
}

Set WeightBounds::as_set() const {
  if (is_simplex()) return Set::simplex(size());
  return Set::projected_by(size(), [*this](std::span<double> point) { project(point); });
}

WeightBounds WeightBounds::only(const std::vector<Index>& assets) const {
  WeightBounds some = *this;
  some.lower = lower(assets);
  some.upper = upper(assets);
  for (Group& group : some.groups) {
    std::erase_if(group.members, [&](Index i) { return !std::ranges::binary_search(assets, i); });
    for (Index& i : group.members) i = std::ranges::lower_bound(assets, i) - assets.begin();
  }
  return some;
}

WeightBounds WeightBounds::kept_and_bought(const Vector<double>& holdings) const {
  const Vector<double> kept = holdings.cwiseMax(lower).cwiseMin(upper);
  WeightBounds split(2 * size());
  split.lower.head(size()) = lower;
  split.upper << kept, upper - kept;
  for (const Group& group : groups) {
    Group& both = split.groups.emplace_back(group);
    for (const Index i : group.members) both.members.push_back(size() + i);
  }
  return split;
}

}  // namespace nestgrad
