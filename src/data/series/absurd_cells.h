#pragma once

#include "data/series/periods.h"

// Refuses the cells that cannot be prices or returns, with an InputError. No value can stand in for
// one, since the risk is made of the extreme returns. docs/reference/tables.md has the rules.

namespace nestgrad {

/// Refuses a price that is not positive. If `is_strict`, it also refuses one that is out of all
/// proportion to its neighbours.
void refuse_absurd_prices(const Periods& prices, bool is_strict);

/// Refuses a loss of more than everything, and a gain that no market gives. `whole` is a return of
/// 100%, and `offset` is the cell of a return of 0.
void refuse_absurd_returns(const Periods& returns, double whole, double offset);

/// Names the most extreme return in a notice, if it is possible but far beyond the others.
void mention_extreme_returns(const Periods& returns, double whole, bool were_prices,
                             const Notify& notify);

}  // namespace nestgrad
