#include "problems/mixture/source_matching.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "problems/mixture/simplex_ridge.h"

namespace nestgrad {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::MatrixXd;
using Standing = SourceMatch::Standing;

/// Returns P(source | features, label) for each row.
Eigen::MatrixXf posteriors(const ScoredRows& rows) {
  Eigen::ArrayXXf joint = rows.gate + rows.experts;
  for (Index i = 0; i < rows.size(); ++i) {
    joint.col(i) = (joint.col(i) - joint.col(i).maxCoeff()).exp();
    joint.col(i) /= joint.col(i).sum();
  }
  return joint;
}

/// What the experts say of the target's rows. Its functions take a weight for each row, and those
/// weights sum to 1.
class TargetEvidence {
 public:
  TargetEvidence(const ScoredRows& target, const std::vector<ArrayXd>& label_shares)
      : gate_(target.gate.cast<double>().max(kLowestLog).exp()),
        log_experts_(target.experts.cast<double>().max(kLowestLog)),
        leads_(log_experts_),
        relevance_(gate_),
        log_shares_(target.size()) {
    constexpr double kLargestLead = 3;
    const ArrayXd own_shares = target.label_shares();
    for (Index i = 0; i < target.size(); ++i) {
      log_shares_[i] = std::log(own_shares[target.labels[i]]);
      for (Index j = 0; j < leads_.rows(); ++j) {
        const double share = label_shares[j][target.labels[i]];
        leads_(j, i) = std::clamp(leads_(j, i) - std::log(share), -kLargestLead, kLargestLead);
        // The expert of a source with one class cannot beat that source's own guess.
        if (share == 0 || share == 1) relevance_(j, i) = 0;
      }
    }
  }

  /// Returns whether the source's expert does clearly worse than guessing by the source's shares of
  /// the labels, on the target rows that resemble its own and have a label that it knows.
  bool is_misled_by(Index source, const Vector<double>& rows) const {
    constexpr double kErrors = 2, kLeastHarm = 0.05, kFewestRows = 5;
    ArrayXd weights = relevance_.row(source).transpose() * rows.array();
    if (weights.sum() == 0) return false;
    weights /= weights.sum();
    if (1 / weights.square().sum() < kFewestRows) return false;
    const ArrayXd leads = leads_.row(source);
    const double mean = (weights * leads).sum();
    return mean + kErrors * (weights * (leads - mean)).matrix().norm() < -kLeastHarm;
  }

  /// Returns the log probability of each label, for the experts' joint answer in a mixture.
  Vector<double> log_chances(const Vector<double>& mixture) const {
    const ArrayXd joint = joint_.transpose() * mixture;
    const ArrayXd marginal = gate_.matrix().transpose() * mixture;
    return (joint / marginal).log();
  }

  /// Rates each expert from 0 to 1, by the share of the mixture's gain over guessing that it
  /// reaches alone, plus one standard error. Nine tenths count as all, and half as a tenth.
  ArrayXd agreement(const Vector<double>& mixture, const Vector<double>& rows,
                    const ArrayXd& lag_factors) const {
    // Where little can be gained, small differences between the experts are only noise.
    constexpr double kLeastGain = 0.05;
    const Vector<double> best = log_chances(mixture);
    const double gain = std::max(rows.dot(best - log_shares_), kLeastGain);
    const MatrixXd leads = log_experts_.matrix().rowwise() - best.transpose();
    const Vector<double> means = leads * rows;
    const Vector<double> variances = (leads.colwise() - means).cwiseAbs2() * rows;
    const ArrayXd errors = (variances / static_cast<double>(rows.size())).cwiseSqrt();
    const ArrayXd reached = 1 + (lag_factors * means.array() + errors) / gain;
    return (reached / 0.9).max(0.0).min(1.0).pow(4);
  }

 private:
  /// This keeps one row that an expert is sure of, and wrong about, from deciding.
  static constexpr double kLowestLog = -7;

  ArrayXXd gate_;
  ArrayXXd log_experts_;
  MatrixXd joint_ = gate_ * log_experts_.exp();
  ArrayXXd leads_;
  ArrayXXd relevance_;
  Vector<double> log_shares_;
};

/// The statistics from which the weights follow, as they were measured or in one resampling.
struct Sample {
  /// Draws the target's rows as in the Bayesian bootstrap, and the rest from their standard errors.
  Sample resampled(const ArrayXd& scored_rows, Random& random) const {
    // An expert that extrapolates to the target does so differently each time that it is trained.
    constexpr double kSpreadOfALag = 0.5;
    Sample other = *this;
    for (double& factor : other.lag_factors) factor = std::exp(kSpreadOfALag * random.normal());
    for (double& weight : other.target_rows) weight = -std::log1p(-random.uniform());
    other.target_rows /= other.target_rows.sum();
    for (Index j = 0; j < centres.cols(); ++j) {
      for (double& entry : other.centres.col(j))
        entry += random.normal() / std::sqrt(scored_rows[j]);
      LabelAssociation& own = other.associations[j];
      if (std::isfinite(own.error)) own.size += own.error * random.normal();
    }
    return other;
  }

  ArrayXd is_informative() const {
    const double typical = typical_association(associations);
    ArrayXd flags(std::ssize(associations));
    for (Index j = 0; j < flags.size(); ++j)
      flags[j] = is_uninformative(associations[j], typical) ? 0 : 1;
    return flags;
  }

  std::vector<LabelAssociation> associations;
  /// The mean of each source in the canonical directions.
  MatrixXd centres = {};
  Vector<double> target_rows = {};
  /// For each expert, a factor on how far it lags behind the mixture on the target.
  ArrayXd lag_factors = ArrayXd::Ones(std::ssize(associations));
};

/// Finds the weights of one sample.
struct Weigher {
  SourceMatch operator()(const Sample& sample) const {
    constexpr double kErrorsOfAProof = 3;
    const ArrayXd is_informative = sample.is_informative();
    ArrayXd is_used = is_informative;
    for (Index j = 0; j < is_used.size(); ++j) {
      if (evidence.is_misled_by(j, sample.target_rows)) is_used[j] = 0;
    }
    const bool all_mislead = is_used.sum() == 0;
    if (all_mislead) is_used = is_informative;

    constexpr double kLeastAgreement = 0.1;
    const ArrayXd shares = is_used * sizes;
    ArrayXd agreement = is_used;
    if (sample.centres.rows() > 0)
      agreement *=
          evidence.agreement(nearest_blend(sample, shares), sample.target_rows, sample.lag_factors);
    const Vector<double> matched = nearest_blend(sample, shares * agreement.max(kLeastAgreement));
    // Experts that each know only a part of the target do not agree with it, and make no pool.
    const double pooled = pooled_share * std::min(1.0, 2 * agreement.maxCoeff());
    const ArrayXd pool = shares * agreement / std::max((shares * agreement).sum(), 1e-300);
    SourceMatch match{.weights = {(1 - pooled) * matched.array() + pooled * pool},
                      .all_mislead = all_mislead};
    for (Index j = 0; j < is_used.size(); ++j) {
      const auto [size, error] = sample.associations[j];
      const bool is_unproven = std::isfinite(error) && std::abs(size) < kErrorsOfAProof * error;
      match.standings.push_back(is_informative[j] == 0 ? Standing::kUninformative
                                : is_used[j] == 0      ? Standing::kMisleading
                                : is_unproven          ? Standing::kUnproven
                                                       : Standing::kSound);
    }
    return match;
  }

  /// The penalty is that of a flat Dirichlet prior, but is centred on the shares `prior`.
  Vector<double> nearest_blend(const Sample& sample, const ArrayXd& prior) const {
    const double scale = std::sqrt(effective_rows);
    return ridge_on_simplex(scale * sample.centres, scale * (positions * sample.target_rows),
                            prior / prior.sum() / static_cast<double>((prior > 0).count()));
  }

  TargetEvidence evidence;
  /// Each target row in the canonical directions.
  MatrixXd positions;
  ArrayXd sizes;
  /// The inverse of the variance between the target's mean and a source's that is like it.
  double effective_rows;
  double pooled_share;
};

}  // namespace

SourceMatching::SourceMatching(Vector<double> sizes) : sizes_(std::move(sizes)) {}

void SourceMatching::add_source(const ScoredRows& rows) {
  const Index source = std::ssize(associations_);
  associations_.push_back(LabelAssociation::of(rows));
  label_shares_.push_back(rows.label_shares());
  scored_rows_[source] = static_cast<double>(rows.size());
  own_losses_[source] = -rows.experts.row(source).cast<double>().mean();
  Eigen::MatrixXf centred = posteriors(rows);
  const Vector<float> mean = centred.rowwise().mean();
  centred.colwise() -= mean;
  mean_posteriors_.col(source) = mean.cast<double>();
  covariance_ +=
      (centred * centred.transpose()).cast<double>() / static_cast<double>(rows.size() * count_);
}

MatrixXd SourceMatching::discriminants(const ArrayXd& is_informative) const {
  const auto count = static_cast<double>(count_);
  // Where the posterior hardly varies it is noise, which this floor keeps from being enlarged.
  const double least_variance = std::pow(0.1 / count, 2);
  const MatrixXd whitening = Eigen::SelfAdjointEigenSolver<MatrixXd>(
                                 covariance_ + least_variance * MatrixXd::Identity(count_, count_))
                                 .operatorInverseSqrt();
  const Vector<double> rows = scored_rows_ * is_informative;
  const Vector<double> centre = mean_posteriors_ * rows / rows.sum();
  const MatrixXd gaps =
      whitening * (mean_posteriors_.colwise() - centre) * rows.cwiseSqrt().asDiagonal();
  const Eigen::SelfAdjointEigenSolver<MatrixXd> between(gaps * gaps.transpose());
  // If the sources are alike, `gaps` is noise of unit variance, whose eigenvalues here are below
  // 4 * count (Marchenko and Pastur, 1967).
  const Index clear = (between.eigenvalues().array() > 4 * count).count();
  return between.eigenvectors().rightCols(clear).transpose() * whitening;
}

SourceMatch SourceMatching::match(const ScoredRows& target, double pooled_share,
                                  const RandomKey& key) const {
  constexpr Index kResamplings = 200;
  const auto target_rows = static_cast<double>(target.size());
  Sample measured{associations_};
  const MatrixXd directions = discriminants(measured.is_informative());
  measured.centres = directions * mean_posteriors_;
  measured.target_rows = Vector<double>::Constant(target.size(), 1 / target_rows);
  const Weigher weigh{{target, label_shares_},
                      directions * posteriors(target).cast<double>(),
                      sizes_,
                      1 / (1 / target_rows + 1 / scored_rows_.mean()),
                      pooled_share};

  SourceMatch match = weigh(measured);
  match.sources_differ = directions.rows() > 0;
  const Vector<double>& weights = match.weights.values;
  match.loss_gap = std::abs(weigh.evidence.log_chances(weights).mean() + weights.dot(own_losses_));
  Random random(key);
  MatrixXd answers(count_, kResamplings);
  for (Index k = 0; k < kResamplings; ++k) {
    interruption_point();
    answers.col(k) = weigh(measured.resampled(scored_rows_, random)).weights.values;
  }
  match.weights.set_interval(answers);
  return match;
}

}  // namespace nestgrad
