#pragma once

#include "data/table/raw_table.h"
#include "distributed/collective.h"

namespace nestgrad {

/// Judges the feature columns of a run's first table by its training `rows`. It gives levels to
/// those that hold categories, and ignores those that hold identifiers, dates or free text, with a
/// notice. A column that was declared numeric or categorical stays so.
Columns settle_kinds(const RawTable& table, Columns columns, IndexRange rows, const Notify& notify);

}  // namespace nestgrad
