#include "applications/outliers.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {

std::vector<Index> rows_near_target(const Data& data) {
  const Dataset &source = data.train, &target = data.validation;
  const Index width = source.width();
  std::vector<double> centre(width);
  for (Index row = 0; row < target.rows; ++row) {
    for (Index i = 0; i < width; ++i) centre[i] += double{target.at(row, i, width)} / target.rows;
  }
  const auto distance = [&](const Dataset& set, Index row) {
    double sum = 0;
    for (Index i = 0; i < width; ++i)
      sum += std::pow((set.at(row, i, width) - centre[i]) * data.schema.scale[i], 2);
    return std::sqrt(sum);
  };
  double reach = 0;
  for (Index row = 0; row < target.rows; ++row) reach = std::max(reach, 3 * distance(target, row));

  std::vector<Index> near = row_numbers(source.rows);
  std::erase_if(near, [&](Index row) { return distance(source, row) > reach; });
  return 20 * (source.rows - std::ssize(near)) > source.rows ? row_numbers(source.rows) : near;
}

}  // namespace nestgrad
