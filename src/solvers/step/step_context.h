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
#include "solvers/step/cluster_options.h"

namespace nestgrad {

/// A minibatch that is drawn afresh at each step. Its name keys its random numbers.
struct Sampler {
  Sampler(std::string name, Population population, Index size, Index chunk = 1)
      : name(std::move(name)), population(std::move(population)), chunk(chunk), rows(size) {}

  /// Each row once, if all are equally likely. Otherwise as many draws; with no rows, `fallback`.
  static Sampler of_all(std::string name, const Population& rows, Index fallback, Index chunk);

  /// For a step that draws it several times: each round has rows of its own.
  Sampler& in_round(Index number) {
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
using ScriptedRows = std::function<void(Index t, Sampler&)>;

/// Work done by the whole team.
struct WorkCounts {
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

/// A solver's view of the team. Solvers do all their work inside `all_reduce_mean` and
/// `apply_update`, which hide the number of ranks, the update mode and the failure of any one rank.
class StepContext {
 public:
  /// Numbers at the end of each message, which carry failures and requests.
  static constexpr Index kControlSize = 3;

  StepContext(Collective& collective, const ClusterOptions& options, const RandomKey& key)
      : collective_(collective),
        options_(options),
        key_(key),
        parts_(options.parts_of(collective)),
        own_parts_(options.share(collective, parts_)) {}

  /// From now on no oracle is called and no `apply_update` is run, but the work is still tallied.
  void only_count() { own_parts_ = drawn_parts_ = {}, updates_ = false; }

  /// This rank's part of any items.
  IndexRange share(Index count) const { return range_of(count, own_parts_, parts_); }
  /// This rank's part of this step's minibatch.
  Batch draw(Sampler& sampler);
  /// The same slots as `partner` has, with rows that are independent of its rows.
  Batch draw_beside(const Batch& partner, Sampler& sampler);
  /// The rows of all the ranks' parts, as `draw` lays them out.
  std::span<const Index> all_rows(Sampler& sampler);
  /// Numbers that every rank draws alike at this step.
  Random random(std::string_view name) const { return Random(key_.child(name).at_step(t)); }

  /// Zeroes `sums`, lets `estimate` add this rank's part of the means, and adds up the ranks'
  /// parts. In a reproducible run a rank stands in for several, and calls `estimate` for each.
  template <class Sums, class Estimate>
  void all_reduce_mean(Sums& sums, const Estimate& estimate) {
    if (options_.reproducible && !sums.owned()) return all_reduce_exactly(sums, estimate);
    sums.clear();
    attempt(estimate);
    if (!sums.owned()) reduce(sums.message());
  }

  /// Runs `change` on every rank, or on the aggregator, which then sends the variables. Whatever
  /// else it changes is sure to be current on the aggregator alone.
  template <class Change>
  void apply_update(std::initializer_list<Variable> variables, const Change& change) {
    if (!updates_) return;
    const bool owned = variables.size() > 0 && variables.begin()->owned;  // All are, or none.
    if (owned || mirrored() || collective_.is_aggregator()) attempt(change);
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
  WorkCounts counts;
  /// The slots that this rank has taken since it started.
  Index own_slots = 0;
  /// Set before a step. After it, what any rank asked for.
  Requests requests;
  ScriptedRows script;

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
  void all_reduce_exactly(Sums& sums, const Estimate& estimate) {
    auto& exact = sums.exact(own_parts_.size());
    const WorkCounts before = counts;  // Each call counts the whole team's work, even with no part.
    Index part = own_parts_.first;
    do {
      counts = before;
      drawn_parts_ = {part, std::min(part + 1, own_parts_.end)};
      sums.clear();
      attempt(estimate);
      exact.add(sums.message());
    } while (++part < own_parts_.end);
    drawn_parts_ = own_parts_;

    const std::span<double> total = exact.own_total(collective_, parts_, kControlSize);
    ++counts.reductions;
    counts.bytes_reduced += exact.agreement_bytes();
    reduce(total);
    std::copy(total.begin(), total.end(), sums.message().begin());
  }
  bool follows_rows(const Sampler& sampler) const;
  Batch fill(Sampler& sampler, IndexRange share);
  Batch fill_all(Sampler& sampler);
  Batch counted(const Sampler& sampler, const Batch& batch);
  template <class T>
  void reduce(std::span<T> message);
  void publish(const Variable& variable);

  Collective& collective_;
  ClusterOptions options_;
  RandomKey key_;
  /// A minibatch is cut into so many parts, of which this rank has some, and is drawing some.
  Index parts_;
  IndexRange own_parts_;
  IndexRange drawn_parts_ = own_parts_;
  bool updates_ = true;
  std::exception_ptr failure_;
};

}  // namespace nestgrad
