#include "data/content/encoding.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/hash.h"
#include "base/interruption.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "data/content/encoder.h"
#include "data/content/feature_cache.h"
#include "data/formats/file_bytes.h"
#include "data/image/image_file.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"

namespace nestgrad {
namespace {

/// What one round encodes: texts, paths of images, or the pixels of images of one shape.
struct EncodingRound {
  enum class Kind { kTexts, kPaths, kPixels };

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& kind& shape& items;
  }

  Kind kind = Kind::kTexts;
  std::vector<Index> shape;
  std::vector<std::string> items;
};

/// One rank's part of a round. An item has features if its fault is empty.
struct EncodedItems {
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& faults& features;
  }

  std::vector<std::string> faults;
  std::vector<float> features;
};

EncodedItems encode_items(Encoder& encoder, const EncodingRound& round, IndexRange own) {
  EncodedItems done;
  for (const std::string& item : std::span(round.items).subspan(own.first, own.size())) {
    interruption_point();
    std::string& fault = done.faults.emplace_back();
    if (round.kind == EncodingRound::Kind::kTexts) {
      encoder.add_text(item);
      continue;
    }
    Image image;
    try {
      image = round.kind == EncodingRound::Kind::kPaths
                  ? ImageFile(item).decode()
                  : Image{ImageShape::of(round.shape), {item.begin(), item.end()}};
    } catch (const InputError& error) {
      fault = error.what();
      continue;
    }
    encoder.add_image(image);
  }
  done.features = encoder.take_features();
  return done;
}

/// Rank 0's record of which rows have their features.
class EncodingPlan {
 public:
  EncodingPlan(Dataset& data, const std::string& encoder, BadRowPolicy policy, const Notify& notify)
      : data_(data), policy_(policy), notify_(notify), cache_(encoder), is_kept_(data.rows, true) {
    for (Index row = 0; row < data.rows; ++row) {
      interruption_point();
      const std::string content = kind() == Kind::kPaths ? read_bytes(item(row)) : item(row);
      keys_.push_back(Hash(data.pictures ? data.pictures->shape[0] : 0).add(content).value());
      lacking_[keys_.back()].push_back(row);
    }
    found_.content_hash = Hash().add(keys_).value();
    cache_.read([&](std::uint64_t key, std::span<const float> features) { place(key, features); });
    for (const auto& [key, rows] : lacking_) queue_.push_back(rows[0]);
    // Texts of one length share a batch, which then needs little padding.
    std::ranges::sort(queue_, {}, [&](Index row) {
      return std::pair(data.texts.empty() ? 0 : data.texts[row].size(), row);
    });
  }

  EncodingRound next_round(Index ranks) const {
    const Index count =
        std::min(std::ssize(queue_) - done_, ranks * (kind() == Kind::kTexts ? 128 : 32));
    EncodingRound round{kind(), data_.pictures ? data_.pictures->shape : std::vector<Index>(), {}};
    for (const Index row : std::span(queue_).subspan(done_, count))
      round.items.push_back(item(row));
    return round;
  }

  void take(EncodedItems& part) {
    const Index sound = std::ranges::count(part.faults, "");
    std::span<float> rest = part.features;
    for (const std::string& fault : part.faults) {
      const std::uint64_t key = keys_[queue_[done_++]];
      if (!fault.empty()) {
        reject(key, fault);
        continue;
      }
      const std::span<float> own = rest.first(part.features.size() / sound);
      rest = rest.subspan(own.size());
      const float length = std::sqrt(std::inner_product(own.begin(), own.end(), own.begin(), 0.0F));
      if (!std::isfinite(length)) throw InputError("the encoder gave features that are not finite");
      for (float& value : own) value /= std::max(length, 1e-30F);
      cache_.add(key, own);
      place(key, own);
    }
    cache_.flush();
    report_progress();
  }

  Embeddings finish() {
    if (cache_.has_failed()) {
      notify_(
          fmt::format("cannot write to {}, so another run will encode again; NESTGRAD_CACHE names "
                      "another folder",
                      cache_.folder().string()));
    }
    const Index skipped = std::ranges::count(is_kept_, false);
    if (skipped == 0) return std::move(found_);
    if (2 * skipped > data_.rows) throw InputError(data_.origin.bad_rows.back().reason);
    notify_(fmt::format("{}: skipped {} that cannot be decoded, such as: {}", data_.source,
                        count_of(skipped, "image"), data_.origin.bad_rows.back().reason));
    std::vector<float> kept;
    for (Index row = 0; row < data_.rows; ++row) {
      if (is_kept_[row])
        std::copy_n(&found_.values[row * found_.width], found_.width, std::back_inserter(kept));
    }
    found_.values = std::move(kept);
    data_.keep_rows(is_kept_);
    return std::move(found_);
  }

 private:
  using Kind = EncodingRound::Kind;

  Kind kind() const {
    return !data_.texts.empty() ? Kind::kTexts : data_.pictures ? Kind::kPixels : Kind::kPaths;
  }

  std::string item(Index row) const {
    if (kind() == Kind::kTexts) return data_.texts[row];
    if (kind() == Kind::kPaths) return data_.image_path(row);
    const auto first = data_.pictures->bytes.begin() + row * data_.pictures->width();
    return {first, first + data_.pictures->width()};
  }

  void place(std::uint64_t key, std::span<const float> features) {
    const auto waiting = lacking_.find(key);
    if (waiting == lacking_.end()) return;
    found_.width = std::ssize(features);
    found_.values.resize(data_.rows * found_.width);
    for (const Index row : waiting->second)
      std::ranges::copy(features, &found_.values[row * found_.width]);
    lacking_.erase(waiting);
  }

  void reject(std::uint64_t key, const std::string& fault) {
    for (const Index row : lacking_.at(key)) {
      reject_row({item(row), data_.number_of(row), fault}, policy_, data_.origin.bad_rows);
      is_kept_[row] = false;
    }
  }

  void report_progress() {
    constexpr double kLongestInterval = 60;
    const double seconds = watch_.seconds();
    if (seconds < next_report_ || done_ == std::ssize(queue_)) return;
    next_report_ = seconds + std::min(seconds, kLongestInterval);
    const double rate = static_cast<double>(done_) / seconds;
    notify_(fmt::format("{}: encoded {} of {}, {:.0f} a second, {} left", data_.source,
                        with_commas(done_),
                        count_of(std::ssize(queue_), kind() == Kind::kTexts ? "text" : "image"),
                        rate, clock_text(static_cast<double>(std::ssize(queue_) - done_) / rate)));
  }

  Dataset& data_;
  BadRowPolicy policy_;
  const Notify& notify_;
  FeatureCache cache_;
  std::vector<bool> is_kept_;
  std::vector<std::uint64_t> keys_;
  /// The rows that wait for each key. `queue_` has the first of each, of which `done_` are encoded.
  std::unordered_map<std::uint64_t, std::vector<Index>> lacking_;
  std::vector<Index> queue_;
  Index done_ = 0;
  Embeddings found_;
  Stopwatch watch_;
  double next_report_ = 5;
};

}  // namespace

Embeddings encode_rows(Collective& collective, Dataset& data, const std::string& encoder,
                       const DataOptions& options, const Notify& notify) {
  std::optional<EncodingPlan> plan;
  std::unique_ptr<Encoder> network;
  while (true) {
    EncodingRound round;
    on_aggregator(collective, [&] {
      if (!plan) plan.emplace(data, encoder, options.bad_rows, notify);
      round = plan->next_round(collective.size());
      // Rank 0 opens the network first, so that it alone downloads it.
      if (!round.items.empty() && !network)
        network = encoder_library().open(encoder, options.needs.device);
    });
    broadcast_object(collective, round);
    if (round.items.empty()) break;
    EncodedItems own;
    on_every_rank(collective, [&] {
      if (!network) network = encoder_library().open(encoder, options.needs.device);
      const int rank = collective.rank();
      own = encode_items(*network, round,
                         range_of(std::ssize(round.items), {rank, rank + 1}, collective.size()));
    });
    std::vector<EncodedItems> parts = all_gather_objects(collective, own);
    on_aggregator(collective, [&] {
      for (EncodedItems& part : parts) plan->take(part);
    });
  }
  Embeddings found;
  on_aggregator(collective, [&] { found = plan->finish(); });
  return found;
}

}  // namespace nestgrad
