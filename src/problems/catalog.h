#pragma once

#include <string>
#include <vector>

#include "problems/description.h"

namespace nestgrad {

/// The built-in problems, in the order in which `nestgrad list` shows them.
const std::vector<ProblemDescription>& all_problems();

/// Throws an InputError that lists the problems if none has this name.
const ProblemDescription& find_problem(const std::string& name);

// Each of these is defined in its problem's folder, in the file of the same name.
ProblemDescription describe_hyperclean();
ProblemDescription describe_hyperrep();
ProblemDescription describe_auc();
ProblemDescription describe_maml();
ProblemDescription describe_mixture();
ProblemDescription describe_portfolio();
ProblemDescription describe_discrepancy();

}  // namespace nestgrad
