#pragma once

#include <vector>

#include "data/schema.h"
#include "model/input_batch.h"
#include "nestgrad/nn/buffer.h"
#include "nn/architecture.h"

namespace nestgrad {

struct Augmentation {
  Index crop = 0;
  bool flip = false;

  void declare(Options& option);
  bool any() const { return crop > 0 || flip; }
};

/// Turns stored rows into a network's inputs: it gathers, scales and augments them.
class BatchLoader {
 public:
  /// The schema must outlive it. Throws an InputError if its rows cannot be augmented so.
  BatchLoader(const Schema& schema, const Augmentation& augmentation, Index block_rows);

  /// Valid until the next call.
  ConstMatrix inputs(const Dataset& data, const InputBatch& block);

 private:
  Rows stored_rows(const Dataset& data, Rows rows);
  ConstMatrix gather(const Dataset& data, Rows rows);
  ConstMatrix pack(const Dataset& data, Rows rows);
  /// Moves an image by (down, right) and reorients it. Its edge pixels fill the gap.
  void move(const float* in, float* out, Index down, Index right, int orientation) const;

  const Schema& schema_;
  Augmentation augmentation_;
  Volume shape_;
  Buffer gathered_;
  std::optional<Buffer> moved_;
  std::vector<float> packed_;
  const Dataset* gathered_from_ = nullptr;
  std::vector<Index> gathered_rows_;
  std::vector<Index> stored_rows_;
};

}  // namespace nestgrad
