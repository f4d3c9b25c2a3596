#include "data/placement.h"

#include <fmt/core.h>

#include <numeric>

#include "base/hash.h"
#include "data/content/content_features.h"
#include "data/external_rows.h"
#include "data/formats/hdf5/hdf5_data.h"
#include "data/quantiles.h"
#include "data/reader.h"
#include "data/review/reviews.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"

namespace nestgrad {

template <class Archive>
void serialize(Archive& archive, Schema& schema, unsigned /*version*/) {
  archive& schema.shape& schema.columns.names& schema.columns.roles& schema.classes;
  archive& schema.columns.levels& schema.columns.sparse& schema.columns.coded;
  archive& schema.columns.inputs& schema.flagged;
  archive& schema.content.method& schema.content.width& schema.content.encoder;
  archive& schema.mean& schema.shift& schema.scale& schema.quantiles& schema.bin_means;
}

/// Serializes only the description of a set. `broadcast_set` sends its large arrays as raw bytes.
template <class Archive>
void serialize(Archive& archive, Dataset& data, unsigned /*version*/) {
  archive& data.source& data.rows& data.first_row& data.shape;
  archive& data.labels.names& data.groups.names;
}

namespace {

/// Returns the sum of the rows' hashes, each seeded with its row number. `raw` holds the rows from
/// `first` on, as read from the file. The total over all ranks does not depend on how the rows are
/// divided among them.
std::uint64_t hash_of_rows(const Dataset& raw, Index first) {
  const Index width = raw.width();
  std::uint64_t sum = 0;
  for (Index row = 0; row < raw.rows; ++row) {
    const auto hash = [&](const auto& values) {
      return Hash(first + row).add(std::span(values).subspan(row * width, width)).value();
    };
    sum += raw.bytes.empty() ? hash(raw.numbers) : hash(raw.bytes);
  }
  return sum;
}

/// Reads this rank's rows `own` into `data.train`, which has no features yet. It then fits the
/// schema on the rows of all ranks, and adds the features to the training set's fingerprint.
void load_shard(Collective& collective, const DataOptions& options, IndexRange own, Data& data,
                const Notify& notify) {
  const Index start = data.train.first_row;
  auto shard = std::make_shared<Shard>();
  shard->first = own.first;
  std::shared_ptr<Hdf5Data> file;
  Reader reader(options, ignore_notice);
  std::uint64_t own_hash = 0;
  on_every_rank(collective, [&] {
    file = std::make_shared<Hdf5Data>(data.train.source);
    file->require_room_for_shard(own.size());
    Dataset raw = file->features(start + own.first, start + own.end);
    own_hash = hash_of_rows(raw, own.first);
    shard->held = reader.prepare_features(std::move(raw));
  });
  fit_training_rows(collective, options, shard->held, own.first, data.train.rows, data.schema,
                    notify);
  data.train.shape = data.schema.shape;
  shard->read = [file, reader, start, schema = data.schema,
                 fills = !options.embeds(data.train.shape)](Index first, Index end) mutable {
    Dataset rows = reader.prepare_features(file->features(start + first, start + end));
    schema.fences.disarm_again(rows);
    schema.add_flags(rows);
    if (fills) schema.fill(rows);
    return rows;
  };
  data.train.shard = std::move(shard);

  const std::vector<std::uint64_t> parts = all_gather_objects(collective, own_hash);
  Hash hash(std::accumulate(parts.begin(), parts.end(), std::uint64_t{0}));
  hash.add(data.fingerprints[0]).add(data.train.shape);
  for (const std::string& value : options.missing) hash.add(value);
  data.fingerprints[0] = fmt::format("{:016x}", hash.value());
}

/// Reads the files, and sets `options.encoder` of the result to the one that will be used, or
/// "none".
Data read_with_encoder_chosen(DataOptions options, const Notify& notify) {
  Data data = read_data(options, notify);
  const bool was_possible = options.may_encode();
  options.encoder = choose_encoder(data.train, options, notify);
  if (options.encoder != "none" && options.needs.embedding == DataNeeds::Embedding::kForTables) {
    options.needs.embedding = DataNeeds::Embedding::kNever;
  }
  // Without the encoder for which they were left, images must be decoded, and text may be of no
  // use.
  const bool is_usable = !data.train.texts.empty() && options.needs.takes_sparse;
  if (options.encoder == "none" && was_possible && data.train.has_content() && !is_usable) {
    return read_data(options, ignore_notice);
  }
  data.options = options;
  return data;
}

/// Collective. Opens on the other ranks the external rows that rank 0 has read.
void open_external_sets(Collective& collective, const DataOptions& options, Data& data) {
  for (const auto& own : {std::pair{&data.train, &options.train},
                          {&data.validation, &options.validation},
                          {&data.test, &options.test}}) {
    Dataset* set = own.first;
    std::string expected = set->external ? set->external->description.fingerprint : "";
    broadcast_values(collective, expected);
    if (expected.empty()) continue;
    on_every_rank(collective, [&] {
      if (!set->external) set->external = open_external(*own.second, options);
      if (set->external && set->external->description.fingerprint == expected) return;
      throw InputError(fmt::format(
          "{} differs from rank 0's; every rank must be given the same rows", set->source));
    });
  }
  if (data.train.external) data.schema.external_shape = data.train.external->description.shape;
}

/// Returns the Data of a problem that holds its own data, and checks that all ranks report the same
/// `sizes`. That text also acts as the fingerprint in checkpoints, since nothing else is known
/// about such data.
Data data_without_files(Collective& collective, const std::string& sizes) {
  const std::vector<std::string> all = collective.all_gather(sizes);
  for (int rank = 1; rank < collective.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    throw CollectiveError(Status::kBadInput,
                          fmt::format("the ranks have different problems. Rank 0: {}. Rank {}: {}",
                                      all[0], rank, all[rank]));
  }
  Data data;
  data.own_data = sizes;
  data.fingerprints = {sizes, "none", "none"};
  return data;
}

}  // namespace

bool broadcast_set(Collective& collective, Dataset& set) {
  broadcast_object(collective, set);
  broadcast_values(collective, set.labels.codes);
  broadcast_values(collective, set.groups.codes);
  broadcast_values(collective, set.units);
  broadcast_values(collective, set.times);
  share_per_node(collective, set.starts);
  share_per_node(collective, set.columns);
  const bool bytes_once = share_per_node(collective, set.bytes);
  return share_per_node(collective, set.numbers) && bytes_once;
}

Data load_data(Collective& collective, const DataOptions& options,
               const std::function<IndexRange(Index rows)>& own_share, const Notify& notify) {
  if (!options.needs.own_data.empty())
    return data_without_files(collective, options.needs.own_data);
  Data data;
  const auto finish_schema = [&] {
    if (options.needs.time_series) return;
    if (!data.train.sparse() && data.options.embeds(data.train.shape, data.schema.columns)) {
      fit_quantiles(data.train, data.schema);
    }
    data.schema.prepare(data.validation, Fences::Use::kValidation, notify);
    data.schema.prepare(data.test, Fences::Use::kScoring, notify);
  };
  on_aggregator(collective, [&] {
    data = read_with_encoder_chosen(options, notify);
    for (Dataset* set : {&data.validation, &data.test}) store_compactly(*set);
    // Sharded data gets its means only in load_shard, and their last bits depend on the number of
    // ranks. Its fingerprints are therefore taken before missing values are filled in.
    if (!options.sharded()) {
      SingleRank alone;
      fit_training_rows(alone, data.options, data.train, 0, data.train.rows, data.schema, notify);
      finish_schema();
    }
    data.fingerprints = {fingerprint(data.train), fingerprint(data.validation),
                         fingerprint(data.test)};
  });
  std::string encoder = data.options.encoder;
  broadcast_values(collective, encoder);
  data.options = options;
  data.options.encoder = encoder;
  add_content_features(collective, data, notify);
  if (options.needs.reviews) {
    on_aggregator(collective, [&] { add_reviews(data, notify); });
    broadcast_values(collective, data.reviews);
  }
  broadcast_object(collective, data.schema);
  if (options.needs.time_series) broadcast_object(collective, data.series);
  bool once = broadcast_set(collective, data.train);
  if (options.sharded()) {
    load_shard(collective, options, own_share(data.train.rows), data, notify);
    on_aggregator(collective, finish_schema);
    if (options.embeds(data.train.shape)) broadcast_object(collective, data.schema);
  }
  for (Dataset* set : {&data.validation, &data.test})
    once = broadcast_set(collective, *set) && once;
  if (!options.needs.module.empty()) open_external_sets(collective, options, data);
  if (!once) notify("the ranks of a node cannot share memory here, so each has a copy of the data");
  return data;
}

}  // namespace nestgrad
