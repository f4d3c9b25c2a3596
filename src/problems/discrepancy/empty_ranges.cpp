#include "problems/discrepancy/empty_ranges.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interruption.h"

namespace nestgrad {
namespace {

/// Takes ranges out of two samples, one at a time.
///
/// A walk through the rows, in the order of a feature, gains 1 for a source row, and loses `cost`
/// for a target row. The cost is several times the source rows that one target row stands for, so
/// the walk falls wherever the two samples are alike. Its largest rise marks the emptiest range.
class RangeSearch {
 public:
  RangeSearch(const Eigen::MatrixXf& source, const Eigen::MatrixXf& target)
      : values_(source.rows(), source.cols() + target.cols()),
        first_target_(source.cols()),
        is_left_(values_.cols(), true),
        sources_(source.cols()),
        targets_(target.cols()),
        spare_targets_(std::min(targets_ / 16, 6 + targets_ / 200)),
        fewest_sources_(std::max<Index>(20, sources_ / 100)) {
    values_ << source, target;
    for (Index feature = 0; feature < values_.rows(); ++feature) {
      interruption_point();
      std::vector<int>& order = orders_.emplace_back(values_.cols());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](int row) { return values_(feature, row); });
    }
  }

  /// Adds the most significant range to `found`, and returns whether there was one.
  bool take_next(EmptyRanges& found) {
    constexpr double kFalseAlarms = 0.01;
    const double starts =
        static_cast<double>(values_.rows()) * sources_ * targets_ / (sources_ + targets_);
    const double threshold = std::log(starts / kFalseAlarms);
    Rise best{.surprise = threshold};
    for (Index feature = 0; feature < values_.rows(); ++feature) {
      // A higher cost gives a narrower range, with fewer target rows.
      for (const double times : {5, 10, 20, 40, 80}) {
        const Rise rise = largest_rise(feature, times * sources_ / targets_);
        if (rise.surprise <= threshold) break;
        if (rise.targets > spare_targets_) continue;
        if (sources_ - rise.sources < fewest_sources_) {
          if (found.ranges.empty()) found.foreign_feature = feature;
        } else if (rise.surprise > best.surprise) {
          best = rise;
        }
        break;
      }
    }
    if (best.sources == 0) return false;
    for (Index row = 0; row < values_.cols(); ++row) {
      if (best.range.holds(values_.col(row))) is_left_[row] = false;
    }
    sources_ -= best.sources;
    targets_ -= best.targets;
    spare_targets_ -= best.targets;
    found.ranges.push_back(best.range);
    return true;
  }

 private:
  struct Rise {
    EmptyRange range = {};
    Index sources = 0;
    Index targets = 0;
    /// Minus the logarithm of a bound on the chance of such a rise from a given start.
    double surprise = 0;
  };

  Rise largest_rise(Index feature, double cost) const {
    const auto height = [&](const Rise& rise) { return rise.sources - cost * rise.targets; };
    const std::vector<int>& order = orders_[feature];
    Rise best, now{{feature, -INFINITY, INFINITY}};
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (is_left_[order[i]]) ++(order[i] < first_target_ ? now.sources : now.targets);
      const float value = values_(feature, order[i]);
      now.range.high = i + 1 < order.size() ? values_(feature, order[i + 1]) : INFINITY;
      if (now.range.high == value) continue;
      if (height(now) > height(best)) best = now;
      if (height(now) < 0) now = {{feature, value, INFINITY}};
    }
    best.surprise = height(best) * decay_rate(cost);
    return best;
  }

  /// A walk through rows in random order rises by h with a chance of at most exp(-rate h), where
  /// the rate makes the mean of exp(rate step) equal to 1. This is Lundberg's inequality.
  double decay_rate(double cost) const {
    const double p = static_cast<double>(sources_) / (sources_ + targets_);
    double rate = -std::log(p);
    for (int i = 0; i < 10; ++i) rate = std::log((1 - (1 - p) * std::exp(-rate * cost)) / p);
    return rate;
  }

  /// The source's rows, and then the target's.
  Eigen::MatrixXf values_;
  Index first_target_;
  /// For each feature, the rows in ascending order.
  std::vector<std::vector<int>> orders_;
  std::vector<bool> is_left_;
  /// The numbers of rows that are left.
  Index sources_;
  Index targets_;
  /// How many more target rows the ranges may hold.
  Index spare_targets_;
  Index fewest_sources_;
};

}  // namespace

Index EmptyRanges::find(const Eigen::Ref<const Eigen::VectorXf>& row) const {
  const auto found =
      std::ranges::find_if(ranges, [&](const EmptyRange& range) { return range.holds(row); });
  return found == ranges.end() ? -1 : found - ranges.begin();
}

EmptyRanges find_empty_ranges(const Eigen::MatrixXf& source, const Eigen::MatrixXf& target) {
  constexpr std::size_t kMostRanges = 16;
  RangeSearch search(source, target);
  EmptyRanges found;
  while (found.ranges.size() < kMostRanges && search.take_next(found)) interruption_point();
  return found;
}

}  // namespace nestgrad
