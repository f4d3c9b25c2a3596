#pragma once

#include "data/data.h"

namespace nestgrad {

/// Returns the encoder for the training rows, with its revision, or "none". Throws an InputError if
/// the user named one that cannot be used.
std::string choose_encoder(const Dataset& train, const DataOptions& options, const Notify& notify);

/// Collective. Fits `data.schema.content` for `data.options.encoder`, and adds the features to the
/// sets and their fingerprints. All of that happens on rank 0, and the other ranks help to encode.
void add_content_features(Collective& collective, Data& data, const Notify& notify);

/// Adds the features to new rows that have been prepared by a trained model's schema.
void add_content_features(Dataset& rows, const Schema& schema, const DataOptions& options,
                          const Notify& notify);

}  // namespace nestgrad
