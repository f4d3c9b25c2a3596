#pragma once

#include "data/table/raw_table.h"
#include "distributed/collective.h"

namespace nestgrad {

/// Infers what each feature column of a run's first table holds, from its training `rows`, and
/// returns the updated columns. A categorical column gets its levels. A column of identifiers, row
/// numbers, dates or free text becomes ignored. Both cases are reported through `notify`. A column
/// that the user declared numeric or categorical keeps that kind.
Columns infer_column_kinds(const RawTable& table, Columns columns, IndexRange rows,
                           const Notify& notify);

}  // namespace nestgrad
