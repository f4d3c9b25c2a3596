#include "data/content/content_features.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/text.h"
#include "data/content/encoder.h"
#include "data/content/encoding.h"
#include "data/external_rows.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

using ContentMethod = Content::Method;

/// Appends the embeddings to dense rows.
void append_embeddings(Dataset& data, const Embeddings& found) {
  const Index own = data.width(), width = own + found.width;
  Pages<float> numbers(data.rows * width);
  for (Index row = 0; row < data.rows; ++row) {
    for (Index k = 0; k < own; ++k) numbers[row * width + k] = data.at(row, k, own);
    std::copy_n(&found.values[row * found.width], found.width, &numbers[row * width + own]);
  }
  data.bytes = Pages<std::uint8_t>();
  data.numbers = std::move(numbers);
  data.shape = {width};
}

/// Makes dense rows sparse, and appends their n-grams. Sparse rows are never shifted later, so the
/// numbers among the other features are shifted here.
void append_ngrams(Dataset& data, const Schema& schema) {
  const Index own = data.width();
  std::vector<float> shifts(own);
  const std::vector<Index> starts = schema.columns.feature_starts();
  for (Index k = 0; k < schema.columns.input_count(); ++k) {
    if (schema.columns.levels_of(k).empty()) shifts[starts[k]] = schema.shift[starts[k]];
  }
  Pages<float> values;
  data.starts = {0};
  const auto add = [&](Index column, float value) {
    data.columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  };
  schema.content.ngrams.apply(data.texts, [&](std::span<const Ngrams::Entry> entries) {
    const Index row = std::ssize(data.starts) - 1;
    for (Index k = 0; k < own; ++k) {
      if (const float value = data.at(row, k, own) - shifts[k]; value != 0) add(k, value);
    }
    for (const auto& [feature, value] : entries) add(own + feature, value);
    data.starts.push_back(std::ssize(values));
  });
  data.bytes = Pages<std::uint8_t>();
  data.numbers = std::move(values);
  data.shape = {own + schema.content.width};
}

/// Lets the model take the content's features, of which each row has about the length 1.
void extend_scaling(Schema& schema, const std::vector<float>& shift, float scale) {
  // The other columns together weigh no more than the content, so that one penalty suits all.
  const auto others = static_cast<float>(std::max<Index>(1, schema.columns.input_count() - 1));
  for (float& own : schema.scale) own /= std::sqrt(others);
  schema.content.width = std::ssize(shift);
  schema.shift.insert(schema.shift.end(), shift.begin(), shift.end());
  schema.scale.resize(schema.shift.size(), scale);
  schema.shape = {std::ssize(schema.shift)};
}

/// Centres the embeddings, and scales them to a mean squared length of 1.
void fit_embeddings(Schema& schema, const Embeddings& found) {
  const Index rows = std::ssize(found.values) / found.width;
  std::vector<double> sums(found.width);
  for (Index k = 0; k < rows * found.width; ++k) sums[k % found.width] += found.values[k];
  std::vector<float> means;
  double variance = 1;
  for (const double sum : sums)
    variance -= std::pow(means.emplace_back(sum / static_cast<double>(rows)), 2);
  extend_scaling(schema, means, static_cast<float>(1 / std::sqrt(std::max(variance, 1e-6))));
}

void fit_ngrams(Data& data, const Notify& notify) {
  // Every step updates each weight of each class, so many classes get fewer n-grams.
  constexpr Index kMostWeights = 1 << 20, kFewest = 1 << 12, kMost = 1 << 17;
  Schema& schema = data.schema;
  const Index classes = std::max<Index>(1, std::ssize(schema.classes));
  schema.content.ngrams =
      Ngrams::fit(data.train.texts, std::clamp(kMostWeights / classes, kFewest, kMost));
  const Index width = std::ssize(schema.content.ngrams.hashes);
  if (width == 0)
    throw InputError(data.train.source +
                     ": no two of its texts have a word or a part of one in common");
  extend_scaling(schema, std::vector<float>(width), 1);
  notify(fmt::format("{}: its text gives {} of words and characters", data.train.source,
                     count_of(width, "n-gram")));
}

void require_content(const Dataset& data, const std::string& encoder) {
  if (!data.has_content())
    throw InputError(fmt::format("{} has neither text nor images for {}", data.source, encoder));
}

std::string resolved_encoder(const std::string& name, const Dataset& data, const Notify& notify) {
  constexpr Index kSampledTexts = 200;
  if (!encoder_library().resolve) {
    throw InputError(fmt::format(
        "the encoder {} needs PyTorch, which this program lacks; `pip install "
        "\"nestgrad[torch]\"`, or "
        "`pip install \".[torch]\"` in the source, installs a nestgrad command that has it",
        quote(name)));
  }
  require_content(data, name);
  std::vector<std::string> sample;
  for (Index row = 0; row < std::ssize(data.texts); row += data.rows / kSampledTexts + 1)
    sample.push_back(data.texts[row]);
  return encoder_library().resolve(name, sample, notify);
}

}  // namespace

std::string choose_encoder(const Dataset& train, const DataOptions& options, const Notify& notify) {
  if (options.encoder == "none" ||
      (options.encoder == "auto" && !(train.has_content() && options.may_encode())))
    return "none";
  if (!options.may_encode() && encoder_library().resolve) {
    throw InputError(
        "data.encoder needs labels, rows that are not sharded, and a model of flat rows other than "
        "tabular");
  }
  return resolved_encoder(options.encoder, train, notify);
}

void add_content_features(Collective& collective, Data& data, const Notify& notify) {
  Content& content = data.schema.content;
  const DataOptions& options = data.options;
  const std::array sets{&data.train, &data.validation, &data.test};
  content.method = options.encoder != "none"           ? ContentMethod::kEncoder
                   : data.train.texts.empty()          ? ContentMethod::kNone
                   : options.needs.module_reads_text() ? ContentMethod::kModule
                                                       : ContentMethod::kNgrams;
  std::array is_given{true, !data.validation.empty(), !data.test.empty()};
  collective.broadcast(std::as_writable_bytes(std::span(&content.method, 1)));
  if (content.method == ContentMethod::kNone) return;
  collective.broadcast(std::as_writable_bytes(std::span(is_given)));

  for (std::size_t k = 0; k < sets.size(); ++k) {
    if (!is_given.at(k)) continue;
    Dataset& set = *sets.at(k);
    Hash hash = Hash().add(data.fingerprints.at(k));
    on_aggregator(collective, [&] {
      require_content(set, "the model");
      for (const std::string& text : set.texts) hash.add(text);
    });
    if (content.method == ContentMethod::kModule) {
      broadcast_object(collective, set.texts);
      on_every_rank(collective, [&] { hand_texts_to_module(set); });
    } else if (content.method == ContentMethod::kNgrams) {
      on_aggregator(collective, [&] {
        if (k == 0) fit_ngrams(data, notify);
        append_ngrams(set, data.schema);
        data.schema.columns.sparse = true;
      });
    } else {
      const Embeddings found =
          encode_rows(collective, set, content.encoder = options.encoder, options, notify);
      on_aggregator(collective, [&] {
        if (k == 0) fit_embeddings(data.schema, found);
        append_embeddings(set, found);
        hash.add(content.encoder).add_number(static_cast<Index>(found.content_hash));
      });
    }
    data.fingerprints.at(k) = fmt::format("{:016x}", hash.value());
  }
}

void add_content_features(Dataset& rows, const Schema& schema, const DataOptions& options,
                          const Notify& notify) {
  const Content& content = schema.content;
  if (content.method == ContentMethod::kNone) return;
  require_content(rows, "this run's model");
  if (content.method == ContentMethod::kModule) return hand_texts_to_module(rows);
  if (content.method == ContentMethod::kNgrams) return append_ngrams(rows, schema);
  SingleRank alone;
  append_embeddings(rows, encode_rows(alone, rows, resolved_encoder(content.encoder, rows, notify),
                                      options, notify));
}

}  // namespace nestgrad
