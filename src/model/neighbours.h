#pragma once

#include <span>
#include <vector>

#include "data/schema.h"

namespace nestgrad {

/// A row of a data set.
struct RowOf {
  const Dataset* data = nullptr;
  Index row = 0;

  bool operator==(const RowOf&) const = default;
};

struct Neighbour {
  /// Its position among the references.
  std::int32_t reference = 0;
  /// The cosine of the two rows' features.
  float similarity = 0;
};

/// Finds for each query the `count` references with the most similar text or image, the nearest
/// first. The rows must have the features of a Content. A row is not its own neighbour, and a text
/// may have fewer. The time is in proportion to the queries times the references.
std::vector<std::vector<Neighbour>> nearest_neighbours(const Schema& schema,
                                                       std::span<const RowOf> queries,
                                                       std::span<const RowOf> references,
                                                       Index count);

}  // namespace nestgrad
