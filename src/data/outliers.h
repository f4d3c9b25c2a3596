#pragma once

#include <limits>
#include <vector>

#include "base/notify.h"
#include "data/dataset.h"
#include "data/table/columns.h"

// Finds and disarms outliers: cells so far from the rest of their feature, as 9999 is among ages,
// that one of them could decide a scale, a step size or a loss. docs/reference/data.md has the
// rule.

namespace nestgrad {

/// The limits beyond which a value is an outlier, and the value that replaces a lone one.
struct Fence {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float median = 0;

  /// Fits a fence to a sample without NaN. `leniency` multiplies its distance from the values.
  static Fence around(std::vector<float> values, double leniency = 1);
  bool excludes(float value) const { return value < low || value > high; }
};

/// The fences of a data set's features.
struct Fences {
  /// What a set's rows are used for. kWeighting is for training rows that only get weights, and
  /// that must therefore stay as unlike the others as they were.
  enum class Use { kTraining, kWeighting, kValidation, kScoring };

  /// Fits fences to the training rows, of which each rank has `own`, from row `first` of `total`
  /// on. This call is collective, and its result does not depend on the number of ranks.
  static Fences fit(Collective& collective, const Dataset& own, Index first, Index total,
                    const Columns& columns);

  /// Replaces the outliers among a set's rows, of which each rank has `own`, and names them in a
  /// notice. This call is collective. A few outliers in rows that a run learns from become their
  /// feature's median. All others move to the fence, so that they stay the most extreme values.
  void disarm(Collective& collective, Dataset& own, Use use, const Columns& columns,
              const Notify& notify);
  /// Replaces the outliers among some training rows that were read again, as `disarm` did.
  void disarm_again(Dataset& rows) const { replace(rows, moved_in_training); }

  /// One fence for each feature; or one for all, if they are pixels; or none.
  std::vector<Fence> of_features = {};
  /// For each fence, whether more than a few training cells lie beyond it, and whether those cells
  /// were moved to it. These are not saved.
  std::vector<bool> has_many = {};
  std::vector<bool> moved_in_training = {};

 private:
  void replace(Dataset& rows, const std::vector<bool>& moves_to_fence) const;
};

}  // namespace nestgrad
