#pragma once

#include <cmath>

#include "search/search_space.h"
#include "search/trial_store.h"
#include "search/tuning_data.h"

namespace nestgrad {

/// Successive halving (Jamieson and Talwalkar, 2016): each round gives the better half of the
/// candidates twice the steps.
class SuccessiveHalving {
 public:
  struct Score {
    /// Round 0 is that of candidate 0, whose run sets the length of the last round's.
    Index round = 0;
    Index candidate = 0;
    Index steps = 0;
    /// NaN if the trial failed.
    double metric = NAN;
  };

  /// Has the last word on a candidate's settings, given those of candidate 0. It is collective.
  using Adjust = std::function<Settings(const Settings& defaults, Settings candidate)>;

  /// `settings` are those of candidate 0. The arena must outlive it.
  SuccessiveHalving(SearchSpace space, Settings settings, const TuningData& tuning_data,
                    Index candidates, Adjust adjust = {});

  /// Collective: plays all rounds of some searches in one arena, and of as many candidates, side by
  /// side. Returns false if it was asked to stop.
  static bool play(std::span<SuccessiveHalving> searches, TrialStore& store,
                   const ProblemDescription* own);

  const SearchSpace& space() const { return space_; }
  /// Round by round, the best first.
  const std::vector<Score>& scores() const { return scores_; }
  const Score& defaults() const { return scores_.front(); }
  /// Of the last round.
  const Score& best() const { return scores_[best_]; }
  /// That candidate if it betters the defaults by more than `margin`, and otherwise 0.
  Index winner(double margin) const;

 private:
  void add_trials(Index round, const ProblemDescription* own, std::vector<Trial>& trials) const;
  /// Takes the results of those trials.
  void record(Index round, std::span<const TrialResult> results);

  SearchSpace space_;
  Settings settings_;
  const TuningData& tuning_data_;
  Adjust adjust_;
  Index candidates_;
  /// Besides round 0.
  Index rounds_;
  std::vector<Index> alive_{0};
  std::vector<Score> scores_;
  std::size_t best_ = 0;
};

}  // namespace nestgrad
