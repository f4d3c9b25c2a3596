#pragma once

#include <string>
#include <vector>

#include "nestgrad/core/vector.h"
#include "problems/findings.h"

namespace nestgrad {

/// Weights that sum to one, on things with names.
struct Weights {
  /// Rescales `values`, whose sum is one but for rounding.
  Weights(std::vector<std::string> names, const Vector<double>& values)
      : names(std::move(names)), values(values / values.sum()) {}

  Findings::File csv() const;
  /// For a person: the largest few, as bars. `noun` says what one of the things is.
  std::string digest(const std::string& noun) const;
  ReportFigure figure(const std::string& noun) const;

  std::vector<std::string> names;
  Vector<double> values;
};

}  // namespace nestgrad
