// The sentences in which a screened run of `discrepancy` gives its answer.
#pragma once

#include "problems/discrepancy/matching.h"
#include "problems/discrepancy/source_screen.h"
#include "problems/findings.h"

namespace nestgrad {

/// Adds the check's metrics to `findings`, whose only baseline must be equal weights, and sets the
/// answer and the advice. `matches_moments` says whether the solver's weights are used.
void report_screened(const Data& data, const SourceScreen& screen, bool matches_moments,
                     const Vector<double>& weights, const CrossCheck& check, Findings& findings);

}  // namespace nestgrad
