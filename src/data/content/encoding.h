#pragma once

#include "data/data_options.h"
#include "data/dataset.h"
#include "distributed/collective.h"

namespace nestgrad {

/// An encoder's features of a set's rows. Each row has the length 1.
struct Embeddings {
  Index width = 0;
  std::vector<float> values;
  /// A hash of the texts or the images, which rounding does not change.
  std::uint64_t content_hash = 0;
};

/// Collective. Encodes the texts or the images of rank 0's `data`, and returns the result there.
/// The ranks divide what the FeatureCache lacks. Images that cannot be decoded are refused, or
/// removed from `data`, as `options.bad_rows` says.
Embeddings encode_rows(Collective& collective, Dataset& data, const std::string& encoder,
                       const DataOptions& options, const Notify& notify);

}  // namespace nestgrad
