#pragma once

#include <cmath>

#include "search/search_space.h"
#include "search/trial_store.h"
#include "search/tuning_data.h"

namespace nestgrad {

/// Successive halving (Jamieson and Talwalkar, 2016): each round keeps the better half of the
/// candidates, and gives them twice as many steps. Round 0 comes before that, and runs only the
/// defaults, which are candidate 0. Its length is that of the last round.
class SuccessiveHalving {
 public:
  /// The result of one candidate in one round.
  struct Score {
    Index round = 0;
    Index candidate = 0;
    Index steps = 0;
    /// The deciding metric, or NaN if the trial failed.
    double metric = NAN;
  };

  /// A collective function that makes final changes to a candidate's settings, given the settings
  /// of candidate 0.
  using Adjust = std::function<Settings(const Settings& defaults, Settings candidate)>;

  /// `settings` are those of candidate 0, and `candidates` counts the others. `tuning_data` must
  /// outlive this object.
  SuccessiveHalving(SearchSpace space, Settings settings, const TuningData& tuning_data,
                    Index candidates, Adjust adjust = {});

  /// Collective. Runs all rounds of several searches, with the trials of each round side by side.
  /// The searches must have the same tuning data and the same number of candidates. Returns false
  /// if it was asked to stop.
  static bool run_rounds(std::span<SuccessiveHalving> searches, TrialStore& store,
                         const ProblemDescription* user_problem);

  const SearchSpace& space() const { return space_; }
  /// Returns all scores, ordered by round, and from best to worst within a round.
  const std::vector<Score>& scores() const { return scores_; }
  const Score& defaults() const { return scores_.front(); }
  /// Returns the best score of the last round.
  const Score& best() const { return scores_[best_]; }
  /// Returns the best candidate of the last round if it beats the defaults by more than `margin`,
  /// and otherwise 0.
  Index winner(double margin) const;

 private:
  /// Appends a trial for each surviving candidate.
  void add_trials(Index round, const ProblemDescription* user_problem,
                  std::vector<Trial>& trials) const;
  /// Ranks the results of those trials, and selects the candidates of the next round.
  void record(Index round, std::span<const TrialResult> results);

  SearchSpace space_;
  Settings settings_;
  const TuningData& tuning_data_;
  Adjust adjust_;
  Index candidates_;
  /// The number of rounds after round 0.
  Index rounds_;
  std::vector<Index> survivors_{0};
  std::vector<Score> scores_;
  std::size_t best_ = 0;
};

}  // namespace nestgrad
