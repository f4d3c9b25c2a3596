#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"

// These are the problems and trajectories that tests/golden/README.md describes.

namespace nestgrad::testing {

/// The rows of each minibatch of a step, and the value of each variable after that step.
struct GoldenStep {
  std::map<std::string, std::vector<Index>> batches;
  std::map<std::string, std::vector<double>> state;
};

struct Golden {
  /// The solver's settings.
  Settings settings;
  /// The form of a compositional problem. It is empty for a bilevel solver.
  std::string form;
  std::vector<GoldenStep> steps;
};

Golden read_golden(const std::string& solver);

std::unique_ptr<BilevelProblem<double>> golden_bilevel(const Set& x_set = Set::free(2));
/// `form` is "primal", "dual" or "both".
std::unique_ptr<CompositionalProblem<double>> golden_compositional(
    const std::string& form, const Set& x_set = Set::box(2, -0.5, 0.5));

}  // namespace nestgrad::testing
