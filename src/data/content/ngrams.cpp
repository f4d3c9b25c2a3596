#include "data/content/ngrams.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "base/hash.h"
#include "base/interruption.h"
#include "base/unicode.h"

namespace nestgrad {
namespace {

/// Words and their pairs have the lower half of the hashes, and runs of characters the upper.
constexpr std::int32_t kHashesOfAKind = 1 << 21;

/// Returns the hashes of a text's n-grams, sorted and with their repetitions.
std::vector<std::int32_t> hashes_in(const std::string& text) {
  interruption_point();
  const std::string plain = folded(text);
  std::vector<std::int32_t> hashes;
  const auto add = [&](const Hash& hash, std::int32_t first) {
    hashes.push_back(first + static_cast<std::int32_t>(hash.value() % kHashesOfAKind));
  };
  std::optional<Hash> last;
  std::string padded;
  std::vector<std::size_t> starts;
  for (const std::string_view word : words_in(plain)) {
    if (last) add(last->add(word), 0);
    add(last.emplace().add(word), 0);

    padded.assign(" ").append(word).append(" ");
    starts.clear();
    for (std::size_t at = 0; at <= padded.size(); ++at) {
      if ((padded[at] & 0xC0) != 0x80) starts.push_back(at);
    }
    for (const std::size_t length : {3, 4}) {
      for (std::size_t k = 0; k + length < starts.size(); ++k) {
        add(Hash().add(std::string_view(padded).substr(starts[k], starts[k + length] - starts[k])),
            kHashesOfAKind);
      }
    }
  }
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace

Ngrams Ngrams::fit(std::span<const std::string> texts, Index most) {
  std::vector<std::int32_t> documents(Index{2} * kHashesOfAKind);
  for (const std::string& text : texts) {
    std::int32_t last = -1;
    for (const std::int32_t hash : hashes_in(text))
      documents[hash] += std::exchange(last, hash) != hash ? 1 : 0;
  }
  Ngrams ngrams;
  for (Index hash = 0; hash < std::ssize(documents); ++hash) {
    if (documents[hash] >= 2) ngrams.hashes.push_back(hash);
  }
  std::ranges::stable_sort(ngrams.hashes, std::greater(),
                           [&](Index hash) { return documents[hash]; });
  ngrams.hashes.resize(std::min(most, std::ssize(ngrams.hashes)));
  std::ranges::sort(ngrams.hashes);
  for (const Index hash : ngrams.hashes) {
    const double share = (1.0 + documents[hash]) / (1.0 + static_cast<double>(texts.size()));
    ngrams.weights.push_back(static_cast<float>(1 - std::log(share)));
  }
  return ngrams;
}

void Ngrams::apply(std::span<const std::string> texts,
                   const std::function<void(std::span<const Entry>)>& take) const {
  std::vector<std::int32_t> feature_of(Index{2} * kHashesOfAKind, -1);
  for (std::int32_t feature = 0; feature < std::ssize(hashes); ++feature)
    feature_of.at(hashes[feature]) = feature;
  std::vector<Entry> entries;
  for (const std::string& text : texts) {
    entries.clear();
    for (const std::int32_t hash : hashes_in(text)) {
      const std::int32_t feature = feature_of[hash];
      if (feature < 0) continue;
      if (entries.empty() || entries.back().feature != feature) entries.push_back({feature, 0});
      ++entries.back().value;
    }
    // The words weigh as much as the runs of characters, although they are far fewer.
    std::array<float, 2> squares{};
    const auto square_of = [&](const Entry& entry) -> float& {
      return squares.at(hashes[entry.feature] / kHashesOfAKind);
    };
    for (Entry& entry : entries) {
      entry.value = (1 + std::log(entry.value)) * weights[entry.feature];
      square_of(entry) += entry.value * entry.value;
    }
    const float kinds = squares[0] > 0 && squares[1] > 0 ? 2 : 1;
    for (Entry& entry : entries) entry.value /= std::sqrt(kinds * square_of(entry));
    take(entries);
  }
}

}  // namespace nestgrad
