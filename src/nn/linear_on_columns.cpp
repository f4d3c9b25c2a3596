#include "nn/linear_on_columns.h"

#include <cmath>
#include <vector>

#include "nestgrad/nn/buffer.h"
#include "nn/dense.h"
#include "nn/packed_row.h"

namespace nestgrad {
namespace {

/// Rewrites each row as a sparse one, with an entry for each column.
class LinearOnColumns final : public Network {
 public:
  /// `starts` has each column's first feature, followed by the number of features.
  LinearOnColumns(std::unique_ptr<Network> sparse, std::vector<Index> starts)
      : Network(sparse->sizes()), sparse_(std::move(sparse)), starts_(std::move(starts)) {}

  void initialize(std::span<float> parameters, const RandomKey& key) const override {
    sparse_->initialize(parameters, key);
  }

  void forward(ConstMatrix inputs, Points points, const Normalization& normalization) override {
    const Matrix packed = packed_.corner(inputs.rows, PackedRow<float>::length_for(inputs.columns));
    for (Index i = 0; i < inputs.rows; ++i) {
      const PackedRow<float> row{packed[i]};
      row.resize(inputs.columns);
      for (Index j = 0; j < inputs.columns; ++j) {
        const float cell = std::isnan(inputs[i][j]) ? 0 : inputs[i][j];
        const Index width = starts_[j + 1] - starts_[j];
        const bool is_known = cell >= 0 && cell < static_cast<float>(width);
        if (width == 1) {
          row.set(j, starts_[j], cell);
        } else {
          row.set(j, starts_[j] + (is_known ? static_cast<Index>(cell) : 0), 1);
        }
      }
    }
    sparse_->forward(packed, points, normalization);
  }

  Matrix outputs(Index point) override { return sparse_->outputs(point); }
  void backward(float* gradient) override { sparse_->backward(gradient); }

 private:
  const std::unique_ptr<Network> sparse_;
  const std::vector<Index> starts_;
  Buffer packed_{sizes().block_rows, PackedRow<float>::length_for(std::ssize(starts_) - 1)};
};

}  // namespace

std::unique_ptr<Network> make_linear_on_columns(const ModelSpec& spec) {
  std::vector<Index> starts{0};
  for (const ColumnSpec& column : spec.columns)
    starts.push_back(starts.back() + column.categories + 1);
  std::unique_ptr<Network> sparse = make_sparse_linear(starts.back(), spec.outputs);
  return std::make_unique<LinearOnColumns>(std::move(sparse), std::move(starts));
}

}  // namespace nestgrad
