#include "support/blobs.h"

#include "nestgrad/core/random.h"

namespace nestgrad::testing {

std::vector<float> random_floats(Index count, std::uint64_t seed, double deviation) {
  Random random({seed});
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(deviation * random.normal());
  return values;
}

Data make_blobs(Index rows, Index features, Index classes, double separation) {
  Data data;
  data.schema.shape = {features};
  for (Index c = 0; c < classes; ++c) data.schema.classes.push_back(std::to_string(c));
  const std::vector<float> centres = random_floats(classes * features, 1, separation);
  std::uint64_t seed = 2;
  for (Dataset* set : {&data.train, &data.validation, &data.test}) {
    set->rows = rows;
    set->shape = {features};
    const std::vector<float> noise = random_floats(rows * features, seed++);
    set->numbers.assign(noise.begin(), noise.end());
    for (Index i = 0; i < rows * features; ++i) set->numbers[i] += centres[i % centres.size()];
    set->labels.names = data.schema.classes;
    for (Index i = 0; i < rows; ++i)
      set->labels.codes.push_back(static_cast<std::int32_t>(i % classes));
  }
  for (Dataset* set : {&data.train, &data.validation, &data.test}) set->groups = set->labels;
  SingleRank alone;
  data.schema.fit_scaling(alone, data.train, DataOptions::Scaling::kStandard);
  return data;
}

Data make_image_blobs(Index rows, Index side, Index classes) {
  Data data = make_blobs(rows, side * side, classes);
  data.schema.shape = data.train.shape = data.validation.shape = data.test.shape = {side, side};
  return data;
}

}  // namespace nestgrad::testing
