#pragma once

#include <string>
#include <vector>

#include "model/cross_entropy.h"

namespace nestgrad {

/// Divides the classes into the positive ones, which are to be ranked first, and the negative ones.
class Sides {
 public:
  /// The positive classes are those that the user named, or else the rarer of two classes. Throws
  /// an InputError if a name is no class, or if none is named among more than two.
  Sides(const Dataset& train, const std::vector<std::string>& positive);

  /// Relabels a set with 1 for the positive classes and 0 for all others. Throws an InputError if
  /// it has rows of only one side.
  Examples examples_of(const Dataset& set) const;
  /// Returns the names of the classes of side 0 or 1.
  std::vector<std::string> names_on(std::int32_t side) const;
  /// Returns a name for each side: its class, if there are only two classes.
  std::vector<std::string> titles() const;

 private:
  std::vector<std::string> classes_;
  std::vector<std::int32_t> sides_;
};

/// Returns the negative rows and the positive rows. With an `imbalance` above 0, positives are
/// dropped at random until they make up that share of the rows.
std::vector<std::vector<Index>> rows_by_side(const Examples& examples, double imbalance,
                                             const RandomKey& key);

inline constexpr double kLeastPositiveShare = 0.05;

/// Returns a population that draws the rows equally often, except that positives make up at least
/// kLeastPositiveShare of the draws.
Population nearly_uniform(const std::vector<std::vector<Index>>& sides);

}  // namespace nestgrad
