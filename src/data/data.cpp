#include "data/data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/text.h"
#include "data/external_rows.h"
#include "data/reader.h"
#include "data/series/to_returns.h"
#include "data/table/categories.h"
#include "data/table/classes.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Warns of each feature whose mean is at least 1e5 in magnitude, and whose values all lie within a
/// relative 1e-5 of that mean. A float keeps only seven digits, so values such as 1700000001 and
/// 1700000002 have become equal.
void warn_of_lost_digits(Collective& collective, const Dataset& own, const Schema& schema,
                         const Notify& notify) {
  const Index width = own.width();
  std::vector<double> varies(width);
  on_every_rank(collective, [&] {
    for (Index column = 0; column < width; ++column) {
      const float size = std::abs(schema.mean[column]);
      bool moves = size < 1e5;
      for (Index row = 0; !moves && row < own.rows; ++row) {
        moves = std::abs(own.at(row, column, width) - schema.mean[column]) > 1e-5 * size;
      }
      varies[column] = moves ? 1 : 0;
    }
  });
  collective.max(varies);
  for (Index column = 0; column < width; ++column) {
    if (varies[column] > 0) continue;
    const std::vector<std::string> names = schema.columns.feature_names();
    notify(fmt::format(
        "{}: feature {} stays near {:.7g}, and only 7 digits are kept; if its changes matter, "
        "subtract that first",
        own.source, names.empty() ? std::to_string(column) : quote(names[column]),
        schema.mean[column]));
  }
}

/// Refuses the keys that name a column if the training rows are not a table. The groups of other
/// data may stand in for a column of data.holdout_by.
void check_key_columns(const ColumnChoice& choice, Data& data) {
  if (is_one_of(choice.holdout_by, {"group", "groups"})) {
    for (Dataset* set : {&data.train, &data.validation, &data.test}) {
      if (!set->units.empty()) continue;
      for (const std::int32_t code : set->groups.codes)
        set->units.push_back(Hash().add(set->groups.names[code]).value());
    }
  }
  const Dataset& train = data.train;
  const char* key = !choice.id.empty() && train.origin.ids.empty()      ? "data.id"
                    : !choice.holdout_by.empty() && train.units.empty() ? "data.holdout_by"
                    : !choice.time.empty() && train.times.empty()       ? "data.time"
                                                                        : nullptr;
  if (key == nullptr) return;
  throw InputError(
      fmt::format("{} names a table's column, but {} is not a table", key, train.source));
}

}  // namespace

Data read_data(const DataOptions& options, const Notify& notify) {
  if (options.train.path.empty()) {
    throw InputError("there is no training data; give --train FILE, or data.train");
  }
  Data data;
  data.options = options;
  Reader reader(options, notify);
  data.train = options.sharded() ? reader.read_outline(options.train) : reader.read(options.train);
  const bool own_classes = options.needs.own_classes && options.needs.own_classes(data.train);
  if (options.needs.training_groups && data.train.groups.empty() && !own_classes) {
    throw InputError(
        data.train.source +
        " has no groups; give a file for each, name a table's column with --group, give an HDF5 "
        "file a 'groups' dataset, or put images in folders by group and then class");
  }
  recode(data.train.groups, names_in_use(data.train.groups));
  if (!options.validation.path.empty()) data.validation = reader.read(options.validation);
  if (!options.test.path.empty()) data.test = reader.read(options.test);
  check_key_columns(options.columns, data);
  data.schema.shape = data.train.shape;
  data.schema.columns = reader.columns();
  for (const Dataset* set : {&data.validation, &data.test}) {
    if (!set->empty()) require_same_holder(*set, data.train.external != nullptr);
  }
  if (options.needs.time_series) turn_into_returns(data, notify);
  if (data.train.external && data.train.external->description.is_text) return data;
  if (own_classes) {
    require_labels(data, options);
  } else if (options.needs.classes) {
    unify_classes(data, options, notify);
  }
  return data;
}

void fit_training_rows(Collective& collective, const DataOptions& options, Dataset& own,
                       Index first, Index total, Schema& schema, const Notify& notify) {
  if (options.replaces_outliers() && !options.needs.time_series) {
    schema.fences = Fences::fit(collective, own, first, total, schema.columns);
    const bool only_weighs = !options.needs.classes;
    schema.fences.disarm(collective, own,
                         only_weighs ? Fences::Use::kWeighting : Fences::Use::kTraining,
                         schema.columns, notify);
  }
  if (own.sparse()) return schema.fit_sparse_scaling(own, options.scaling);
  // Runs `count` on every rank, and returns the sum over the ranks.
  const auto sum_of = [&](const std::function<Index()>& count) {
    double sum = 0;
    on_every_rank(collective, [&] { sum = static_cast<double>(count()); });
    collective.sum(std::span(&sum, 1));
    return static_cast<Index>(sum);
  };
  // All ranks must use the same element type, so bytes are used only if every rank's rows fit.
  const bool compact = sum_of([&] { return fits_bytes(own) ? 0 : 1; }) == 0;
  on_every_rank(collective, [&] { compact ? store_compactly(own) : store_as_numbers(own); });
  const bool embeds = options.embeds(own.shape, schema.columns);
  if (!compact && !embeds && options.needs.classes && own.shape.size() == 1 &&
      !options.has_first_rules()) {
    schema.fit_flags(collective, own);
  }
  using enum DataOptions::Scaling;
  const bool by_channel =
      options.scaling == kDetect && options.needs.convolutional && own.shape.size() > 1;
  schema.fit_scaling(collective, own, by_channel ? kChannels : options.scaling);
  if (options.needs.time_series) return;
  warn_of_lost_digits(collective, own, schema, notify);
  if (embeds) return;
  mention_filled(sum_of([&] { return schema.fill(own); }), own.source, schema, notify);
}

std::string describe(const Data& data, const DataNeeds& needs) {
  if (!data.own_data.empty()) return data.own_data;
  const auto used_rows = [&](const Dataset& set) {
    const Index width = set.width();
    Index rows = set.rows;
    for (Index row = 0; needs.drops_gaps && row < set.rows; ++row) {
      Index column = 0;
      while (column < width && !std::isnan(set.at(row, column, width))) ++column;
      if (column < width) --rows;
    }
    return with_commas(rows);
  };
  std::vector<std::string> sets{used_rows(data.train) + " training"};
  if (!data.validation.empty()) sets.push_back(used_rows(data.validation) + " validation");
  if (!data.test.empty()) sets.push_back(used_rows(data.test) + " test");
  if (needs.time_series)
    return fmt::format("{} periods; {}", join(sets), count_of(data.train.width(), "asset"));
  std::string text = fmt::format("{} rows; {}", join(sets),
                                 data.train.external ? "read as they are needed"
                                 : data.train.shape.size() > 1
                                     ? "images of " + ImageShape::of(data.train.shape).text()
                                     : count_of(data.train.width(), "feature"));
  if (!data.train.groups.empty())
    text += "; " + count_of(std::ssize(data.train.groups.names), "group");
  if (data.schema.classes.empty()) return text;
  text += "; " + count_of(std::ssize(data.schema.classes), "class");
  const std::vector<Index>& roles = data.schema.columns.roles;
  const auto label = std::find(roles.begin(), roles.end(), Columns::kLabel);
  return label == roles.end() ? text
                              : text + " in " + data.schema.columns.describe(label - roles.begin());
}

std::string fingerprint(const Dataset& data) {
  if (data.empty()) return "none";
  Hash hash;
  hash.add_number(data.rows).add(data.bytes).add(data.numbers);
  if (data.external) hash.add(data.external->description.fingerprint);
  if (data.sparse()) hash.add(data.starts).add(data.columns);
  if (!data.units.empty()) hash.add(data.units);
  if (!data.times.empty()) hash.add(data.times);
  for (const Categories* categories : {&data.labels, &data.groups}) {
    hash.add(categories->codes);
    for (const std::string& name : categories->names) hash.add(name);
  }
  return fmt::format("{:016x}", hash.value());
}

}  // namespace nestgrad
