#include "model/classifier.h"

#include <array>

namespace nestgrad {

Classifier::Classifier(const ModelOptions& options, const Schema& schema, Index outputs,
                       const Augmentation& augmentation)
    : Model(make_network(options, schema.shape, outputs, schema.columns.sparse), schema,
            augmentation) {}

void Classifier::add_gradient(const Examples& examples, const InputBatch& batch, float weight,
                              const float* point, View<float> sum) {
  add_gradient(examples, batch, {&point, 1}, sum, [=](Index, Index, float) { return weight; });
}

void Classifier::add_curvature(const Examples& examples, const InputBatch& batch, float weight,
                               const float* point, const float* direction, View<float> sum) {
  add_curvature(examples, batch, std::array{point, direction}, sum,
                [=](Index, Index, float) { return weight; });
}

double Classifier::loss(const Examples& examples, const InputBatch& batch, const float* point) {
  double total = 0;
  add_gradient(examples, batch, {&point, 1}, empty_view<float>(), [&](Index, Index, float loss) {
    total += loss;
    return 0.0F;
  });
  return total;
}

}  // namespace nestgrad
