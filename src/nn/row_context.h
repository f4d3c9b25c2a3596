#pragma once

#include <cstdint>
#include <span>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// What some networks need to know of an example besides its features.
struct RowContext {
  static constexpr Index kNoFold = -1;

  /// Random bits for an example that is trained on, which select its dropout, its member of an
  /// ensemble and its copy. They are 0 for an example that is only scored.
  std::uint64_t noise = 0;
  /// The fold of a training row, in a cross-fitted model.
  Index fold = kNoFold;
  /// For an example whose features the network fetches itself, the id of their ExternalRows and the
  /// row's number there. Otherwise `source` is -1.
  Index source = -1;
  Index row = 0;
  /// Whether the pass is one side of a difference, which low precision would spoil.
  bool is_differenced = false;
};

/// A network whose passes depend on the context of each example. Until it is told otherwise, it
/// scores examples that belong to no fold.
class TakesRowContext {
 public:
  virtual ~TakesRowContext() = default;

  /// Gives an entry for each example of the next passes, all with noise or all without. The entries
  /// must stay valid until those passes end.
  void set_context(std::span<const RowContext> rows) { context_ = rows; }

 protected:
  RowContext context_of(Index example) const {
    return context_.empty() ? RowContext() : context_[example];
  }

 private:
  std::span<const RowContext> context_;
};

}  // namespace nestgrad
