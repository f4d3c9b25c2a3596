// The plain training of a cross-fitted model, which its out-of-fold scores end.
#pragma once

#include "model/model_config.h"
#include "solvers/early_stopping.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// The options of plain training that suit a cross-fitted model of these rows.
SgdOptions cross_fitted_sgd(const ModelOptions& model, const Data& data);
/// The weight of |w|^2 / 2 that suits it.
double cross_fitted_decay(const ModelOptions& model, const Data& data);
/// The most steps that it may need on this many rows.
Index cross_fitted_steps(const Schema& schema, Index rows);
/// Chooses the `sgd.*` keys as `cross_fitted_sgd` has them.
void choose_cross_fitted_sgd(Settings& settings, const ModelOptions& model, const Data& data);

/// Returns at most `most` of the rows, evenly spaced.
std::vector<Index> evenly_spaced(Rows rows, Index most);

/// The loss of a row, from the probability of each class and the row's label.
using RowLoss = std::function<double(std::span<const double> chances, std::int32_t label)>;

/// Returns the score that is minus the mean loss on up to 8,000 of the examples. The default loss
/// is the cross-entropy. The classifier must have an output for each class, and it and the examples
/// must outlive the score.
HeldOutScore held_out_loss(Classifier& classifier, const Examples& examples, RowLoss loss = {});
/// Does the same on given rows. They must outlive the score too, and may be filled in later.
HeldOutScore held_out_loss_on(Rows rows, Classifier& classifier, const Examples& examples,
                              RowLoss loss = {});

/// A phase's method, and a view of the model that it answers with.
struct Training {
  std::shared_ptr<Method> method;
  ConstView<float> model;
};

/// Makes stochastic gradient descent. If the model is cross-fitted, that ends when `score()` stops
/// rising.
Training make_training(const Model& model, Objective objective, const SgdOptions& options,
                       const std::function<HeldOutScore()>& score);

}  // namespace nestgrad
