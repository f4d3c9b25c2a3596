// A program with all of nestgrad's commands, and one more model: a hidden layer of tanh units.
//
//   own_model run auc --train train.csv --model tanh --set 'model.hidden=[16]'

#include <nestgrad/api/cli.h>
#include <nestgrad/nn/registry.h>

#include <cmath>

using nestgrad::Index;

// outputs = V tanh(W x). The parameters are W and then V, each with a row for each of its units.
// The last entry of a row is the unit's bias.
class Tanh final : public nestgrad::Network {
 public:
  Tanh(Index inputs, Index units, Index outputs)
      : Network({.parameters = units * (inputs + 1) + outputs * (units + 1), .outputs = outputs}),
        inputs_(inputs),
        units_(units),
        hidden_(kBlockRows, units),
        outputs_(outputs, kBlockRows) {}

  void initialize(std::span<float> parameters, const nestgrad::RandomKey& key) const override {
    nestgrad::Random random(key);
    for (Index k = 0; k < std::ssize(parameters); ++k) {
      parameters[k] = random.normal() / std::sqrt(k < v_row(0) ? inputs_ : units_);
    }
  }

  void forward(nestgrad::ConstMatrix inputs, Points points,
               const nestgrad::Normalization& /*normalization*/) override {
    x_ = inputs;
    point_ = points[0];
    const nestgrad::Matrix h = hidden_.left(units_), out = outputs(0);
    for (Index i = 0; i < x_.rows; ++i) {
      for (Index u = 0; u < units_; ++u) h[i][u] = std::tanh(affine(w_row(u), x_[i], inputs_));
      for (Index c = 0; c < out.rows; ++c) out[c][i] = affine(v_row(c), h[i], units_);
    }
  }

  nestgrad::Matrix outputs(Index /*point*/) override { return outputs_.left(x_.rows); }

  void backward(float* gradient) override {
    const nestgrad::Matrix h = hidden_.left(units_), delta = outputs(0);
    for (Index i = 0; i < x_.rows; ++i) {
      for (Index c = 0; c < delta.rows; ++c) add(gradient + v_row(c), delta[c][i], h[i], units_);
      for (Index u = 0; u < units_; ++u) {
        float slope = 0;
        for (Index c = 0; c < delta.rows; ++c) slope += delta[c][i] * point_[v_row(c) + u];
        add(gradient + w_row(u), slope * (1 - h[i][u] * h[i][u]), x_[i], inputs_);
      }
    }
  }

 private:
  // Where a row of W, or of V, starts among the parameters.
  Index w_row(Index unit) const { return unit * (inputs_ + 1); }
  Index v_row(Index output) const { return w_row(units_) + output * (units_ + 1); }

  float affine(Index row, const float* values, Index count) const {
    float sum = point_[row + count];
    for (Index k = 0; k < count; ++k) sum += point_[row + k] * values[k];
    return sum;
  }
  // Adds `factor` times the gradient of `affine` to a row.
  static void add(float* row, float factor, const float* values, Index count) {
    for (Index k = 0; k < count; ++k) row[k] += factor * values[k];
    row[count] += factor;
  }

  Index inputs_;
  Index units_;
  nestgrad::Buffer hidden_;
  nestgrad::Buffer outputs_;
  nestgrad::ConstMatrix x_;
  const float* point_ = nullptr;
};

int main(int argc, char** argv) {
  nestgrad::register_model({
      .name = "tanh",
      .summary = "one hidden layer of tanh units, as wide as the first of model.hidden",
      .traits = {.uses_hidden = true, .smooth = true},
      .make =
          [](const nestgrad::ModelSpec& spec) {
            const Index units = spec.hidden.empty() ? 16 : spec.hidden[0];
            return std::make_unique<Tanh>(spec.input_size(), units, spec.outputs);
          },
  });
  return nestgrad::run_cli(argc, argv);
}
