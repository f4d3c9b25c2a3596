#pragma once

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A view of a sparse example that is encoded in one row of a network's float inputs. The row holds
/// the number of entries, followed by the column and the value of each entry.
template <class Float>
struct PackedRow {
  /// Column indices are stored as floats, which represent every integer up to this exactly.
  static constexpr Index kMostColumns = 1 << 24;

  /// Returns the number of floats that a row with this many entries needs.
  static Index length_for(Index entries) { return 1 + 2 * entries; }

  Index size() const { return static_cast<Index>(data[0]); }
  Index column(Index k) const { return static_cast<Index>(data[1 + 2 * k]); }
  float value(Index k) const { return data[2 + 2 * k]; }

  void resize(Index entries) const { data[0] = static_cast<float>(entries); }
  void set(Index k, Index column, float value) const {
    data[1 + 2 * k] = static_cast<float>(column);
    data[2 + 2 * k] = value;
  }

  Float* data;
};

}  // namespace nestgrad
