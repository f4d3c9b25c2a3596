#pragma once

#include <functional>

#include "model/input_batch.h"
#include "solvers/method.h"
#include "solvers/step/sums.h"

namespace nestgrad {

/// Measures the gradient of each of several sets of rows at one fixed model, kReplicates times on
/// different rows. Step t adds to replicate t modulo kReplicates. The sets are divided among the
/// ranks, and only sketches are reduced.
///
/// A sketch cuts a gradient into pieces of kWidth entries, and adds them with random signs. The dot
/// product of two sketches is an unbiased estimate of that of the gradients.
class GradientSketches final : public Method {
 public:
  static constexpr Index kReplicates = 16;
  /// A prime, so that the pieces do not line up with the rows of a layer's weights.
  static constexpr Index kWidth = 16381;

  /// Adds `weight` times the gradient of the loss on some rows of the set with this number.
  using Gradient = std::function<void(Index set, const InputBatch& rows, float weight,
                                      const float* model, View<float> sum)>;
  struct Setup {
    Index parameters = 0;
    std::function<void(View<float>)> initialize;
    Gradient gradient;
    /// The rows of each set.
    std::vector<std::vector<Index>> sets;
    /// The rows that a step takes from each set.
    Index batch = 1;
    RandomKey key;
  };

  explicit GradientSketches(Setup setup);

  void start(StepContext& s) override;
  void step(StepContext& s) override;
  bool keeps_vectors_on_device() const override { return true; }
  void state(StateList& list) override;

  Index set_count() const { return std::ssize(setup_.sets); }
  /// Returns the mean sketches of the replicates that have begun. Set j of replicate r is column
  /// r * set_count() + j.
  Eigen::MatrixXf sketches() const;

 private:
  /// The replicates take different rows, as far as the set has enough.
  void fill_rows(Index set, Index t);
  void add_sketch(View<float> sketch);

  Setup setup_;
  const Index width_ = std::min(kWidth, setup_.parameters);
  std::vector<float> signs_;
  std::vector<Index> rows_;
  /// It is not listed as state, since `initialize` gives it again.
  Vector<float> model_;
  Vector<float> gradient_;
  Sums<float> fresh_{width_ * set_count()};
  Vector<float> totals_ = Vector<float>::Zero(width_ * set_count() * kReplicates);
  Index steps_ = 0;
};

/// Divides each entry of some sketches by its deviation over all of them. Otherwise a few noisy
/// parameters would decide every dot product.
void divide_by_deviations(Eigen::MatrixXf& sketches);

}  // namespace nestgrad
