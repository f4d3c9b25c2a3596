#include "data/dataset.h"

#include <algorithm>
#include <numeric>

#include "core/shape.h"

namespace nestgrad {
namespace {

template <class T>
std::vector<T> part_of(const std::vector<T>& values, Index first, Index end) {
  if (values.empty()) return {};
  return {values.begin() + first, values.begin() + end};
}

}  // namespace

std::vector<std::vector<Index>> Categories::rows_by_name() const {
  std::vector<std::vector<Index>> rows(names.size());
  for (Index row = 0; row < std::ssize(codes); ++row) {
    if (codes[row] != kUnknown) rows[codes[row]].push_back(row);
  }
  return rows;
}

Index Dataset::width() const { return size_of(shape); }

Dataset Dataset::slice(Index first, Index end) const {
  return {source,
          end - first,
          first_row + first,
          shape,
          part_of(bytes, first * width(), end * width()),
          part_of(numbers, first * width(), end * width()),
          {labels.names, part_of(labels.codes, first, end)},
          {groups.names, part_of(groups.codes, first, end)},
          part_of(files, first, end)};
}

Dataset Dataset::pick(const std::vector<Index>& picked) const {
  Dataset part{source, std::ssize(picked), 0, shape, {}, {}, {}, {}};
  for (const Index row : picked) {
    std::ranges::copy(part_of(bytes, row * width(), (row + 1) * width()),
                      std::back_inserter(part.bytes));
    std::ranges::copy(part_of(numbers, row * width(), (row + 1) * width()),
                      std::back_inserter(part.numbers));
  }
  return part;
}

std::vector<Index> row_numbers(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace nestgrad
