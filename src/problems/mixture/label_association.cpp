#include "problems/mixture/label_association.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nestgrad {

LabelAssociation LabelAssociation::of(const ScoredRows& rows) {
  const Eigen::ArrayXd shares = rows.label_shares();
  const double impurity = 1 - shares.square().sum();
  if (impurity < 1e-12) return {0, std::numeric_limits<double>::infinity()};

  // The bounds keep a few confident rows from deciding, and the odds finite.
  const Eigen::ArrayXXd logs = rows.own_expert.cast<double>().max(-12.0).min(-1e-5);
  Eigen::ArrayXXd odds = logs - (1 - logs.exp()).log();
  const Eigen::ArrayXd means = odds.rowwise().mean();
  odds.colwise() -= means;
  const Eigen::ArrayXd deviations = odds.square().rowwise().mean().sqrt() + 1e-9;
  double total = 0;
  for (Index i = 0; i < rows.size(); ++i)
    total += odds(rows.labels[i], i) / deviations[rows.labels[i]];
  // Under shuffling, a row's term has the variance 2 * impurity with two classes, and at most 1.
  const auto count = static_cast<double>(rows.size());
  return {total / count / impurity, std::sqrt(std::min(1.0, 2 * impurity) / count) / impurity};
}

double typical_association(std::span<const LabelAssociation> sources) {
  constexpr double kErrorsOfAClearOne = 3;
  double total = 0, precision = 0;
  for (const auto& [size, error] : sources) {
    if (size < kErrorsOfAClearOne * error) continue;
    total += size / (error * error);
    precision += 1 / (error * error);
  }
  return precision > 0 ? total / precision : 0;
}

bool is_uninformative(const LabelAssociation& source, double typical) {
  constexpr double kSpreadOfSoundSources = 0.25, kLeastLikelihoodRatio = 3;
  if (!std::isfinite(source.error)) return false;
  const auto log_density = [&](double mean, double deviation) {
    return -std::pow((std::abs(source.size) - mean) / deviation, 2) / 2 - std::log(deviation);
  };
  const double if_shuffled = log_density(0, source.error);
  const double if_sound =
      log_density(typical, std::hypot(source.error, kSpreadOfSoundSources * typical));
  return if_shuffled - if_sound > std::log(kLeastLikelihoodRatio);
}

}  // namespace nestgrad
