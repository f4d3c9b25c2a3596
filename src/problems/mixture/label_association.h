#pragma once

#include <span>
#include <vector>

#include "problems/mixture/scored_rows.h"

namespace nestgrad {

/// How strongly the labels of one source depend on its rows' features, by some measure that is 0
/// for shuffled labels and that does not depend on how rare a class is.
struct LabelAssociation {
  /// Measures Cohen's d between the log odds that the source's own expert gives to a class on the
  /// rows of that class and on the other rows, averaged over the classes. That needs no
  /// calibration.
  static LabelAssociation of(const ScoredRows& rows);

  double size = 0;
  /// The standard error of `size` for shuffled labels. It is infinite if all labels are the same.
  double error = 0;
};

/// Returns the typical size among the sources whose association is clear, or 0 if there are none.
double typical_association(std::span<const LabelAssociation> sources);

/// Returns whether shuffled labels explain the association much better than labels do that are
/// about as informative as is `typical`. A source whose rows cannot tell is given the benefit of
/// the doubt.
bool is_uninformative(const LabelAssociation& source, double typical);

}  // namespace nestgrad
