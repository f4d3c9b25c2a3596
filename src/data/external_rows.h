#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/notify.h"
#include "data/dataset.h"

namespace nestgrad {

struct DataOptions;

/// Rows whose features never reach the engine, such as a PyTorch Dataset or tokenized text. The
/// engine knows their labels and groups, and a module fetches their features by number; see
/// RowContext. Each rank opens the rows for itself.
class ExternalRows {
 public:
  struct Description {
    /// Identifies these rows to a network.
    Index id = 0;
    Index rows = 0;
    /// The shape of one example, or empty if examples are not arrays.
    std::vector<Index> shape;
    /// Whether the rows are text for a language model, and so have no labels.
    bool is_text = false;
    /// A hash of some rows' features.
    std::string fingerprint;
  };

  explicit ExternalRows(Description description) : description(std::move(description)) {}
  virtual ~ExternalRows() = default;

  /// Sets the labels and the groups that the rows have. It is called on rank 0.
  virtual void read_categories(Dataset& data, const Notify& notify) = 0;
  /// Says which rows will soon be fetched, each with its RowContext::noise.
  virtual void announce(std::span<const Index> rows, std::span<const std::uint64_t> noise) = 0;

  const Description description;
};

/// Returns null if the engine should read the path itself.
using ExternalOpener =
    std::function<std::shared_ptr<ExternalRows>(const DataSource&, const DataOptions&)>;

using TextHolder =
    std::function<std::shared_ptr<ExternalRows>(const std::vector<std::string>& texts)>;

void set_external_opener(ExternalOpener opener, TextHolder holder);
/// Returns null unless the model is a module that fetches these rows itself.
std::shared_ptr<ExternalRows> open_external(const DataSource& source, const DataOptions& options);

/// Returns the data set of external rows. It has one feature, which is always 0, so that code that
/// looks at features needs no special case.
Dataset external_dataset(std::shared_ptr<ExternalRows> rows, const std::string& path,
                         const Notify& notify);

/// Makes the texts of a table external rows, which the module tokenizes.
void hand_texts_to_module(Dataset& data);

/// Throws an InputError unless `data` is external exactly if the training rows are. The engine
/// scales the rows that it holds, so the two kinds would reach the model in different units.
void require_same_holder(const Dataset& data, bool training_is_external);

}  // namespace nestgrad
