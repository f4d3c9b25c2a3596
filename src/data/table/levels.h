#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "data/table/cells/number_column.h"

// The levels of a categorical feature, which are the categories that a model knows.

namespace nestgrad {

/// Returns all cells of a column as categories. A plain number is named by all of its digits, a
/// text as by `folded_label`, and a missing cell by "".
Categories levels_in(const NumberColumn& column, bool first_rules);
Categories levels_in(std::span<const double> numbers);

/// Returns the most frequent names in the rows that are `counted`, at most a hundred of them,
/// sorted. For a model that takes `coded` columns, it also keeps every other name that recurs.
std::vector<std::string> choose_levels(const Categories& all, const std::vector<bool>& counted,
                                       bool coded);

/// Returns the position of each row's category among `levels`, counted from 1, or 0 if it is
/// absent.
std::vector<float> level_numbers(const Categories& all, std::span<const std::string> levels);

}  // namespace nestgrad
