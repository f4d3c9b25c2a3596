#include "model/neighbours.h"

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "nestgrad/core/vector.h"
#include "nestgrad/nn/buffer.h"
#include "nn/cpu/kernels/products.h"

namespace nestgrad {
namespace {

/// Keeps the best references of each query.
class NearestLists {
 public:
  NearestLists(std::span<const RowOf> queries, std::span<const RowOf> references, Index count)
      : lists(queries.size()), queries_(queries), references_(references), count_(count) {}

  /// Offers the references from `first` on, with these similarities.
  void offer(Index query, Index first, std::span<const float> similarities) {
    std::vector<Neighbour>& list = lists[query];
    float least = std::ssize(list) == count_ ? list.back().similarity : 0;
    for (Index k = 0; k < std::ssize(similarities); ++k) {
      if (similarities[k] <= least || references_[first + k] == queries_[query]) continue;
      if (std::ssize(list) == count_) list.pop_back();
      list.insert(
          std::ranges::upper_bound(list, similarities[k], std::greater(), &Neighbour::similarity),
          {static_cast<std::int32_t>(first + k), similarities[k]});
      if (std::ssize(list) == count_) least = list.back().similarity;
    }
  }

  std::vector<std::vector<Neighbour>> lists;

 private:
  std::span<const RowOf> queries_;
  std::span<const RowOf> references_;
  Index count_;
};

/// Returns a row's embedding, centred and of length 1.
Vector<float> direction_of(const Schema& schema, const RowOf& of) {
  const Index width = schema.content.width, end = std::ssize(schema.shift);
  const float* values = &of.data->stored().numbers[(of.data->stored_row(of.row) + 1) * end - width];
  return (Vector<float>::Map(values, width) - Vector<float>::Map(&schema.shift[end - width], width))
      .normalized();
}

void search_dense(const Schema& schema, std::span<const RowOf> queries,
                  std::span<const RowOf> references, NearestLists& nearest) {
  constexpr Index kPanel = 128;
  const Index width = schema.content.width;
  std::vector<Buffer> panels;
  for (Index k = 0; k < std::ssize(references); ++k) {
    if (k % kPanel == 0) panels.emplace_back(width, kPanel);
    const Vector<float> direction = direction_of(schema, references[k]);
    for (Index i = 0; i < width; ++i) panels.back().left(kPanel)[i][k % kPanel] = direction[i];
  }
  const Buffer block(kPanel, width), products(kPanel, kPanel);
  for (Index first = 0; first < std::ssize(queries); first += kPanel) {
    interruption_point();
    const Index rows = std::min(kPanel, std::ssize(queries) - first);
    for (Index i = 0; i < rows; ++i)
      Vector<float>::Map(block.left(width)[i], width) = direction_of(schema, queries[first + i]);
    for (Index p = 0; p < std::ssize(panels); ++p) {
      // The columns that fill the last panel are zero, and so are never offered.
      const Matrix out = products.corner(rows, kPanel);
      set_product(out, block.corner(rows, width), panels[p].left(kPanel));
      for (Index i = 0; i < rows; ++i) nearest.offer(first + i, p * kPanel, {out[i], kPanel});
    }
  }
}

/// Calls `visit(n-gram, value)` for each n-gram of a row.
template <class Visit>
void for_each_ngram(const Schema& schema, const RowOf& of, const Visit& visit) {
  const Dataset& data = of.data->stored();
  const Index row = of.data->stored_row(of.row),
              first = std::ssize(schema.shift) - schema.content.width;
  for (Index k = data.starts[row]; k < data.starts[row + 1]; ++k) {
    if (data.columns[k] >= first) visit(data.columns[k] - first, data.numbers[k]);
  }
}

/// An n-gram that very many references have says little, and would take most of the time.
void search_sparse(const Schema& schema, std::span<const RowOf> queries,
                   std::span<const RowOf> references, NearestLists& nearest) {
  constexpr std::size_t kMostReferences = 500;
  std::vector<std::vector<Neighbour>> holders(schema.content.width);
  for (std::int32_t k = 0; k < std::ssize(references); ++k) {
    for_each_ngram(schema, references[k], [&](Index ngram, float value) {
      if (holders[ngram].size() <= kMostReferences) holders[ngram].push_back({k, value});
    });
  }
  std::vector<float> sums(references.size());
  for (Index query = 0; query < std::ssize(queries); ++query) {
    interruption_point();
    std::ranges::fill(sums, 0.0F);
    for_each_ngram(schema, queries[query], [&](Index ngram, float value) {
      if (holders[ngram].size() > kMostReferences) return;
      for (const auto& [reference, own] : holders[ngram]) sums[reference] += value * own;
    });
    nearest.offer(query, 0, sums);
  }
}

}  // namespace

std::vector<std::vector<Neighbour>> nearest_neighbours(const Schema& schema,
                                                       std::span<const RowOf> queries,
                                                       std::span<const RowOf> references,
                                                       Index count) {
  NearestLists nearest(queries, references, count);
  (schema.columns.sparse ? search_sparse : search_dense)(schema, queries, references, nearest);
  return std::move(nearest.lists);
}

}  // namespace nestgrad
