#include "problems/discrepancy/source_screen.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/stage.h"
#include "model/training.h"
#include "problems/discrepancy/coordinates.h"
#include "problems/discrepancy/likeness.h"

namespace nestgrad {
namespace {

constexpr Index kMostScreenedSources = 4096, kMostScreenedTargets = 1000;
/// A row whose likeness is below this share of the mean gets no weight.
constexpr double kLeastLikeness = 0.05;

std::vector<Index> random_subset(std::vector<Index> rows, Index most) {
  Random random(RandomKey().child("subset"));
  most = std::min(most, std::ssize(rows));
  draw_to_front(rows, most, random);
  rows.resize(most);
  return rows;
}

/// Some rows, as they are stored and as ranks.
struct RankedRows {
  RankedRows(Eigen::MatrixXf rows, const RankScale& scale)
      : values(std::move(rows)), ranks(scale(values)) {}

  Eigen::MatrixXf ranks_outside(const EmptyRanges& empty) const {
    std::vector<Index> kept = row_numbers(values.cols());
    std::erase_if(kept, [&](Index i) { return empty.find(values.col(i)) >= 0; });
    return ranks(Eigen::all, kept);
  }

  Eigen::MatrixXf values;
  Eigen::MatrixXf ranks;
};

/// The screen for one sample of the target.
struct ScreenFit {
  ScreenFit(const RankedRows& source, RankedRows rows)
      : target(std::move(rows)), empty(find_empty_ranges(source.values, target.values)) {}

  /// Fits a likeness with one half of the source, and returns the log-likelihood of other target
  /// rows under it, against equal weights. The other half of the source normalizes it.
  double held_out_gain(const RankedRows& source, const RankedRows& other_target) const {
    const Eigen::MatrixXf sources = source.ranks_outside(empty),
                          targets = other_target.ranks_outside(empty);
    if (targets.cols() == 0) return 0;
    const Index half = sources.cols() / 2;
    const Likeness fitted(sources.leftCols(half), target.ranks_outside(empty));
    const Eigen::ArrayXd ratios =
        fitted.ratios(targets) / fitted.ratios(sources.rightCols(half)).mean();
    // The source is a sample too, so a small one limits what the target's rows can show.
    return (kLeastLikeness + (1 - kLeastLikeness) * ratios).log().sum() * half /
           (half + targets.cols());
  }

  Eigen::ArrayXd weights_of(const RankedRows& rows) const {
    Eigen::ArrayXd weights = Eigen::ArrayXd::Ones(rows.values.cols());
    if (likeness) weights = likeness->ratios(rows.ranks);
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] < kLeastLikeness || empty.find(rows.values.col(i)) >= 0) weights[i] = 0;
    }
    return weights;
  }

  RankedRows target;
  EmptyRanges empty;
  std::optional<Likeness> likeness;
};

/// Returns the three sets of weights, whether the likeness is used, the foreign feature, and then
/// each range's feature, bounds and number of rows.
Pages<double> screen_source(const Data& data, const std::vector<Index>& candidates) {
  // This is a likelihood ratio of 20. Samples of one population seldom come near it.
  constexpr double kSignificantGain = 3;
  const Stage stage("comparing the source with the target");
  const Eigen::MatrixXf sample =
      stored_features(data.train, random_subset(candidates, kMostScreenedSources));
  const RankScale scale(sample);
  const RankedRows source(sample, scale);

  const auto [first, second] = halves_of_target(data);
  std::vector<ScreenFit> fits;
  for (const std::vector<Index>& rows : {row_numbers(data.validation.rows), first, second}) {
    fits.emplace_back(source, RankedRows(stored_features(data.validation,
                                                         random_subset(rows, kMostScreenedTargets)),
                                         scale));
  }
  const double gain =
      fits[1].held_out_gain(source, fits[2].target) + fits[2].held_out_gain(source, fits[1].target);
  // An empty range has already shown that the populations differ, and then any gain will do.
  const bool uses_likeness = gain > (fits[0].empty.ranges.empty() ? kSignificantGain : 0);
  for (ScreenFit& fit : fits) {
    if (uses_likeness)
      fit.likeness.emplace(source.ranks_outside(fit.empty), fit.target.ranks_outside(fit.empty));
  }

  Pages<double> packed(3 * data.train.rows);
  auto weights = Eigen::ArrayXXd::Map(packed.data(), data.train.rows, 3).setZero();
  const EmptyRanges& empty = fits[0].empty;
  std::vector<double> rows_in_range(empty.ranges.size());
  for (Rows rest = candidates; !rest.empty();) {
    const Rows block = rest.first(std::min(std::ssize(rest), kMostScreenedSources));
    rest = rest.subspan(block.size());
    const RankedRows rows(stored_features(data.train, block), scale);
    for (Index k = 0; k < 3; ++k) weights.col(k)(block) = fits[k].weights_of(rows);
    for (const auto row : rows.values.colwise()) {
      if (const Index range = empty.find(row); range >= 0) ++rows_in_range[range];
    }
  }
  for (auto column : weights.colwise()) column /= column.sum();

  packed.push_back(uses_likeness ? 1 : 0);
  packed.push_back(static_cast<double>(empty.foreign_feature));
  for (std::size_t k = 0; k < empty.ranges.size(); ++k) {
    const auto [feature, low, high] = empty.ranges[k];
    for (const double number :
         {static_cast<double>(feature), double{low}, double{high}, rows_in_range[k]})
      packed.push_back(number);
  }
  return packed;
}

}  // namespace

std::array<std::vector<Index>, 2> halves_of_target(const Data& data) {
  const std::vector<Index> rows =
      random_subset(row_numbers(data.validation.rows), data.validation.rows);
  const auto middle = rows.begin() + std::ssize(rows) / 2;
  std::array halves{std::vector(rows.begin(), middle), std::vector(middle, rows.end())};
  for (std::vector<Index>& half : halves) std::ranges::sort(half);
  return halves;
}

SourceScreen::SourceScreen(const Data& data, const std::vector<Index>& candidates) {
  std::span<const double> rest =
      data.statistics.once("source_screen", [&] { return screen_source(data, candidates); });
  const auto take = [&](Index count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  weights = take(data.train.rows);
  for (std::span<const double>& half : weights_of_halves) half = take(data.train.rows);
  uses_likeness = take(1)[0] != 0;
  empty.foreign_feature = std::llround(take(1)[0]);
  while (!rest.empty()) {
    const std::span<const double> range = take(4);
    empty.ranges.push_back(
        {std::llround(range[0]), static_cast<float>(range[1]), static_cast<float>(range[2])});
    rows_in_range.push_back(std::llround(range[3]));
  }
}

}  // namespace nestgrad
