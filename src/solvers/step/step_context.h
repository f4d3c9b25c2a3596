#pragma once

#include <exception>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "nestgrad/core/batch.h"
#include "solvers/cluster_options.h"

namespace nestgrad {

/// A minibatch that is drawn afresh at each step. Its name keys its random numbers.
struct Minibatch {
  Minibatch(std::string name, Population population, Index size, Index chunk = 1)
      : name(std::move(name)), population(std::move(population)), chunk(chunk), rows(size) {}

  /// Each row once, if all are equally likely. Otherwise as many draws; with no rows, `fallback`.
  static Minibatch of_all(std::string name, const Population& rows, Index fallback, Index chunk);

  /// For a step that draws it several times: each round has rows of its own.
  Minibatch& in_round(Index number) {
    round = number;
    return *this;
  }

  std::string name;
  Population population;
  Index round = 0;
  bool whole = false;
  /// Ranks take whole chunks of this many slots.
  Index chunk;
  /// Whether chunk k is drawn from stratum k of the population.
  bool chunk_per_stratum = false;
  /// If set, it turns a slot's noise into its row, in place of the population's draw.
  std::function<Index(Random)> pick;
  std::vector<Index> rows;
  /// The key of the last draw, if that filled every slot.
  std::optional<RandomKey> filled_for;
};

/// If set, supplies a minibatch's rows in place of random draws, as golden trajectories need.
using Script = std::function<void(Index t, Minibatch&)>;

/// Work done by the whole team.
struct Tally {
  Index samples = 0;
  /// One for each row at each point.
  Index oracle_calls = 0;
  Index reductions = 0;
  Index bytes_reduced = 0;
};

/// What a rank can ask of the team at the end of a step.
struct Requests {
  bool stop = false;
  bool checkpoint = false;
};

/// A vector that an update changes. An owned one differs from rank to rank, and is never sent.
struct Variable {
  template <class V>
  Variable(const char* name, V& vector, bool owned = false) : name(name), owned(owned) {
    std::get<std::span<typename V::Scalar>>(values) = {vector.data(),
                                                       vector.data() + vector.size()};
  }

  const char* name;
  bool owned;
  std::tuple<std::span<float>, std::span<double>> values;  // One of them is empty.
};

/// A solver's view of the team. Solvers do all their work inside `average` and `update`, which
/// hide the number of ranks, the update mode and the failure of any one rank.
class Step {
 public:
  /// Numbers at the end of each message, which carry failures and requests.
  static constexpr Index kControlSize = 3;

  Step(Team& team, const ClusterOptions& options, const RandomKey& key)
      : team_(team),
        options_(options),
        key_(key),
        parts_(options.parts_of(team)),
        own_parts_(options.share(team, parts_)) {}

  /// From now on no oracle is called and no `update` is run, but the work is still tallied.
  void only_tally() { own_parts_ = drawn_parts_ = {}, updates_ = false; }

  /// This rank's part of any items.
  Share share(Index count) const { return share_of(count, own_parts_, parts_); }
  /// This rank's part of this step's minibatch.
  Batch draw(Minibatch& minibatch);
  /// The same slots as `partner` has, with rows that are independent of its rows.
  Batch draw_beside(const Batch& partner, Minibatch& minibatch);
  /// The rows of all the ranks' parts, as `draw` lays them out.
  std::span<const Index> all_rows(Minibatch& minibatch);
  /// Numbers that every rank draws alike at this step.
  Random random(std::string_view name) const { return Random(key_.child(name).at_step(t)); }

  /// Zeroes `sums`, lets `estimate` add this rank's part of the means, and adds up the ranks'
  /// parts. In a reproducible run a rank stands in for several, and calls `estimate` for each.
  template <class Sums, class Estimate>
  void average(Sums& sums, const Estimate& estimate) {
    if (options_.reproducible && !sums.owned()) return average_exactly(sums, estimate);
    sums.clear();
    attempt(estimate);
    if (!sums.owned()) reduce(sums.message());
  }

  /// Runs `change` on every rank, or on the aggregator, which then sends the variables. Whatever
  /// else it changes is sure to be current on the aggregator alone.
  template <class Change>
  void update(std::initializer_list<Variable> variables, const Change& change) {
    if (!updates_) return;
    const bool owned = variables.size() > 0 && variables.begin()->owned;  // All are, or none.
    if (owned || mirrored() || team_.is_aggregator()) attempt(change);
    for (const Variable& variable : variables) publish(variable);
  }

  /// Counts as a failure, as after an update, if the values are not finite.
  void check(const Variable& variable);

  /// Collective. Throws on every rank if any has failed since the last reduction.
  void raise_failures();
  void forget_failure() { failure_ = nullptr; }

  bool mirrored() const { return options_.updates == ClusterOptions::Updates::kMirrored; }

  /// The number of steps done.
  Index t = 0;
  Tally tally;
  /// The slots that this rank has taken since it started.
  Index own_slots = 0;
  /// Set before a step. After it, what any rank asked for.
  Requests requests;
  Script script;

 private:
  template <class Work>
  void attempt(const Work& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  template <class Sums, class Estimate>
  void average_exactly(Sums& sums, const Estimate& estimate) {
    auto& exact = sums.exact(own_parts_.size());
    const Tally before = tally;  // Each call counts the whole team's work, even with no part.
    Index part = own_parts_.first;
    do {
      tally = before;
      drawn_parts_ = {part, std::min(part + 1, own_parts_.end)};
      sums.clear();
      attempt(estimate);
      exact.add(sums.message());
    } while (++part < own_parts_.end);
    drawn_parts_ = own_parts_;

    const std::span<double> total = exact.own_total(team_, parts_, kControlSize);
    ++tally.reductions;
    tally.bytes_reduced += exact.agreement_bytes();
    reduce(total);
    std::copy(total.begin(), total.end(), sums.message().begin());
  }
  bool follows_rows(const Minibatch& minibatch) const;
  Batch fill(Minibatch& minibatch, Share share);
  Batch fill_all(Minibatch& minibatch);
  Batch counted(const Minibatch& minibatch, const Batch& batch);
  template <class T>
  void reduce(std::span<T> message);
  void publish(const Variable& variable);

  Team& team_;
  ClusterOptions options_;
  RandomKey key_;
  /// A minibatch is cut into so many parts, of which this rank has some, and is drawing some.
  Index parts_;
  Share own_parts_;
  Share drawn_parts_ = own_parts_;
  bool updates_ = true;
  std::exception_ptr failure_;
};

}  // namespace nestgrad
