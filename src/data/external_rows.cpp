#include "data/external_rows.h"

#include "data/data_options.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

ExternalOpener& installed_opener() {
  static ExternalOpener opener;
  return opener;
}

TextHolder& installed_text_holder() {
  static TextHolder holder;
  return holder;
}

}  // namespace

void set_external_opener(ExternalOpener opener, TextHolder holder) {
  installed_opener() = std::move(opener);
  installed_text_holder() = std::move(holder);
}

void hand_texts_to_module(Dataset& data) { data.external = installed_text_holder()(data.texts); }

std::shared_ptr<ExternalRows> open_external(const DataSource& source, const DataOptions& options) {
  if (options.needs.module.empty() || !installed_opener()) return nullptr;
  return installed_opener()(source, options);
}

Dataset external_dataset(std::shared_ptr<ExternalRows> rows, const std::string& path,
                         const Notify& notify) {
  Dataset data;
  data.source = path;
  data.rows = rows->description.rows;
  data.shape = {1};
  data.bytes.assign(data.rows, 0);
  rows->read_categories(data, notify);
  data.external = std::move(rows);
  return data;
}

void require_same_holder(const Dataset& data, bool training_is_external) {
  if ((data.external != nullptr) == training_is_external) return;
  throw InputError(data.source + (training_is_external
                                      ? " must be arrays or a Dataset in Python, as the training "
                                        "rows were, which reached the module unscaled"
                                      : " must be a file, a frame or arrays, since nestgrad read "
                                        "and scaled the training rows itself"));
}

}  // namespace nestgrad
