#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/exhibit.h"

namespace nestgrad {

/// The ROC and the precision-recall curves of some ways to rank the same rows.
class RankingCurves {
 public:
  /// `rows` names them in the titles, as in "test".
  explicit RankingCurves(const std::string& rows);

  /// Scores that are not all numbers are passed over.
  void add(const std::string& name, std::span<const double> scores,
           std::span<const std::int32_t> positive);
  std::vector<Exhibit> exhibits() const { return {roc_, precision_}; }

 private:
  Exhibit roc_;
  Exhibit precision_;
};

}  // namespace nestgrad
