#include "problems/mixture/discriminator.h"

#include <algorithm>
#include <cmath>

#include "model/cross_fitting.h"
#include "model/gather.h"
#include "model/model_config.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/mixture/weighted_sources.h"

namespace nestgrad {
namespace {

/// A table gets the network of its final model. Wide rows get a narrow hidden layer where the
/// outputs are many, since that is cheaper than a linear model.
ModelOptions discriminator_options(const ModelOptions& final_model, const Data& data,
                                   Index outputs) {
  constexpr Index kWidth = 64;
  const bool is_narrowed = std::min(outputs, data.train.width()) > 2 * kWidth;
  const bool has_hidden = !data.train.sparse() && (is_narrowed || final_model.traits().uses_hidden);
  const char* kind = data.schema.is_embedded() ? ModelConfig::kTableKind
                     : has_hidden              ? "mlp"
                                               : ModelConfig::kPlainKind;
  ModelOptions options = ModelOptions().of_kind(kind, Discriminator::kFolds);
  if (!data.schema.is_embedded()) options.hidden = {kWidth};
  try {
    require_room_to_train(options, data.schema, outputs);
  } catch (const InputError& error) {
    throw InputError(std::string(error.what()) +
                     "; that is for the discriminator, which has an output for each source and "
                     "class, and problem.objective = \"mixed\" needs none");
  }
  return options;
}

/// A few rows that filled their part of every batch would be memorized, and spoil the shared
/// layers.
Vector<double> drawn_shares(const std::vector<std::vector<Index>>& strata) {
  constexpr Index kRowsOfAFullShare = 200;
  Vector<double> shares(std::ssize(strata));
  for (Index j = 0; j < shares.size(); ++j)
    shares[j] = static_cast<double>(std::min(kRowsOfAFullShare, std::ssize(strata[j])));
  return shares;
}

void to_log_probabilities(Eigen::ArrayXf& logits) {
  logits -= logits.maxCoeff();
  float total = 0;
  for (const float logit : logits) total += std::exp(logit);
  logits -= std::log(total);
}

}  // namespace

Discriminator::Discriminator(const ModelOptions& final_model, const Data& data,
                             const RunOptions& run)
    : data_(data),
      sources_(std::ssize(data.train.groups.names)),
      classes_(std::ssize(data.schema.classes)),
      initial_key_(run.key("discriminator")),
      options_(discriminator_options(final_model, data, first_correction(sources_))),
      network_(options_, data.schema, first_correction(sources_)),
      strata_(data.train.groups.rows_by_name()),
      shares_(drawn_shares(strata_)) {
  constexpr Index kWatchedRows = 6000;
  // Each label of each source is dealt evenly, so that all copies learn the same shares.
  std::vector<std::int32_t> cells = data.train.labels.codes;
  for (Index row = 0; row < data.train.rows; ++row)
    cells[row] += static_cast<std::int32_t>(classes_) * data.train.groups.codes[row];
  network_.assign_folds(data.train, cells, run.key("discriminator folds"));
  network_.assign_folds(data.validation, data.validation.labels.codes, run.key("target folds"));

  Random random(run.key("scored rows"));
  for (Index j = 0; j < sources_; ++j) {
    draw_to_front(strata_[j], std::ssize(strata_[j]), random);
    const Rows own = sample(j, kWatchedRows / sources_ + 1);
    watched_rows_.insert(watched_rows_.end(), own.begin(), own.end());
  }
}

Rows Discriminator::sample(Index source, Index most) const {
  return Rows(strata_[source]).first(std::min(most, std::ssize(strata_[source])));
}

void Discriminator::read_gate(ConstMatrix outputs) {
  for (Index j = 0; j < sources_; ++j) gate_[j] = outputs[j][0];
  to_log_probabilities(gate_);
}

void Discriminator::read_expert(ConstMatrix outputs, Index source) {
  for (Index c = 0; c < classes_; ++c)
    expert_[c] = outputs[sources_ + c][0] + outputs[first_correction(source) + c][0];
  to_log_probabilities(expert_);
}

void Discriminator::write_losses(const InputBatch& batch, const float* parameters,
                                 View<float> losses) {
  const Dataset& train = data_.train;
  network_.for_each_output(train, batch, parameters, [&](Index i, ConstMatrix outputs) {
    const Index source = train.groups.codes[batch.rows[i]];
    read_gate(outputs);
    read_expert(outputs, source);
    losses[i] = -gate_[source] - expert_[train.labels.codes[batch.rows[i]]];
  });
}

void Discriminator::add_gradient(const InputBatch& batch, float weight, const float* parameters,
                                 float* sum) {
  const Dataset& train = data_.train;
  batch.for_each_block(network_.block_rows(), [&](const InputBatch& block, Index /*first*/) {
    network_.forward(train, block, {&parameters, 1});
    const Matrix all = network_.network().outputs(0);
    for (Index i = 0; i < block.size(); ++i) {
      const Index source = train.groups.codes[block.rows[i]];
      const Index label = train.labels.codes[block.rows[i]];
      const Matrix own = all.block(0, i, all.rows, 1);
      read_gate(own);
      read_expert(own, source);
      for (Index j = 0; j < sources_; ++j)
        own[j][0] = weight * (std::exp(gate_[j]) - (j == source ? 1.0F : 0.0F));
      for (Index k = first_correction(0); k < own.rows; ++k) own[k][0] = 0;
      for (Index c = 0; c < classes_; ++c) {
        own[sources_ + c][0] = own[first_correction(source) + c][0] =
            weight * (std::exp(expert_[c]) - (c == label ? 1.0F : 0.0F));
      }
    }
    network_.network().backward(sum);
  });
}

Objective Discriminator::objective(double weight_decay) {
  return {
      .size = network_.parameter_count(),
      .rows = drawn_from(data_.train, data_.train.rows),
      .weight_decay = weight_decay,
      .initialize = [this](View<float> x) { network_.initialize(x, initial_key_); },
      .gradient = [this](const Batch& batch, float weight, ConstView<float> x,
                         View<float> sum) { add_gradient(batch, weight, x.data(), sum.data()); },
      .pick = [rows =
                   WeightedSources(strata_, shares_)](Random random) { return rows.pick(random); },
      .members = kFolds,
      .find_members =
          [this](const Batch& batch, std::span<Index> members) {
            network_.find_copies(data_.train, batch, members);
          }};
}

HeldOutScore Discriminator::held_out_score() {
  const auto measure = [this](Index first, const float* parameters, View<float> losses) {
    write_losses(Rows(watched_rows_).subspan(first, losses.size()), parameters, losses);
  };
  return {std::ssize(watched_rows_), measure,
          [](ConstView<float> losses) { return -losses.cast<double>().mean(); }};
}

/// The loss as the inner function g of a problem with f = z, which the derivative check can take.
class Discriminator::AsProblem final : public CompositionalProblem<float> {
 public:
  explicit AsProblem(Discriminator& owner)
      : CompositionalProblem({.x_set = Set::free(owner.network_.parameter_count()),
                              .z_size = 1,
                              .inner_rows = owner.data_.train.rows}),
        owner_(owner) {}

  void initialize(View<float> x, View<float> /*y*/) override {
    owner_.network_.initialize(x, owner_.initial_key_);
  }
  void inner(const Batch& batch, const Point<float>& at, View<float> sum) override {
    Vector<float> losses(batch.size());
    owner_.write_losses(batch, at.x.data(), losses);
    sum[0] += at.weight * losses.sum();
  }
  void outer(const Batch& batch, ConstView<float> /*z*/, const Point<float>& at, View<float> sum_z,
             Gradient<float> /*sum*/) override {
    sum_z[0] += at.weight * static_cast<float>(batch.size());
  }
  void pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                Gradient<float> sum) override {
    if (sum.wants_x()) owner_.add_gradient(batch, at.weight * u[0], at.x.data(), sum.x.data());
  }

 private:
  Discriminator& owner_;
};

DerivativeReport Discriminator::check_derivatives() {
  AsProblem problem(*this);
  return nestgrad::check_derivatives(problem);
}

ScoredRows Discriminator::score_rows(const Dataset& set, Rows rows, const float* parameters) {
  const Index count = std::ssize(rows);
  const bool has_sources = &set == &data_.train;
  const Eigen::ArrayXf log_shares = shares_.array().log().cast<float>();
  ScoredRows scored{.gate = Eigen::ArrayXXf(sources_, count),
                    .experts = Eigen::ArrayXXf(sources_, count),
                    .own_expert = Eigen::ArrayXXf(classes_, has_sources ? count : 0),
                    .labels = std::vector<std::int32_t>(count)};
  network_.for_each_output(set, rows, parameters, [&](Index i, ConstMatrix outputs) {
    scored.labels[i] = set.labels.codes[rows[i]];
    read_gate(outputs);
    gate_ -= log_shares;
    to_log_probabilities(gate_);
    scored.gate.col(i) = gate_;
    for (Index j = 0; j < sources_; ++j) {
      read_expert(outputs, j);
      scored.experts(j, i) = expert_[scored.labels[i]];
      if (has_sources && j == set.groups.codes[rows[i]]) scored.own_expert.col(i) = expert_;
    }
  });
  return scored;
}

ScoredRows Discriminator::score_source(Index source, const float* parameters) {
  constexpr Index kRowsOfAll = 24000, kFewestRows = 200;
  return score_rows(data_.train, sample(source, std::max(kFewestRows, kRowsOfAll / sources_)),
                    parameters);
}

std::vector<Index> Discriminator::target_rows() const {
  constexpr Index kMostRows = 4000;
  return evenly_spaced(row_numbers(data_.validation.rows), kMostRows);
}

ScoredRows Discriminator::score_target(const float* parameters) {
  return score_rows(data_.validation, target_rows(), parameters);
}

Eigen::ArrayXXd Discriminator::chances_on_target(const float* parameters,
                                                 const Vector<double>& mixture) {
  const std::vector<Index> rows = target_rows();
  Eigen::ArrayXXd chances = Eigen::ArrayXXd::Zero(classes_, std::ssize(rows));
  network_.for_each_output(data_.validation, rows, parameters, [&](Index i, ConstMatrix outputs) {
    read_gate(outputs);
    for (Index j = 0; j < sources_; ++j) {
      read_expert(outputs, j);
      const double density = std::exp(std::max(gate_[j], -30.0F)) / shares_[j];
      chances.col(i) += mixture[j] * density * expert_.cast<double>().exp();
    }
    chances.col(i) /= chances.col(i).sum();
  });
  return chances;
}

}  // namespace nestgrad
