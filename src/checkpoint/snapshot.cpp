#include "checkpoint/snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

void Snapshot::put_text(const std::string& name, const std::string& text) {
  put_texts(name, {text});
  arrays_[name].shape.clear();
}

void Snapshot::put_texts(const std::string& name, const std::vector<std::string>& texts) {
  Array array{ElementType::kText, 1, {std::ssize(texts)}, {}};
  for (const auto& text : texts)
    array.element_bytes = std::max(array.element_bytes, std::ssize(text));
  for (const auto& text : texts) {
    array.bytes.append(text).append(array.element_bytes - text.size(), '\0');
  }
  put_array(name, std::move(array));
}

const Array& Snapshot::array(std::string_view name, ElementType type) const {
  const auto entry = arrays_.find(name);
  if (entry == arrays_.end() || entry->second.type != type) {
    throw InputError(fmt::format("the stored dataset /{} is missing or of the wrong type", name));
  }
  return entry->second;
}

std::span<const std::byte> Snapshot::bytes(std::string_view name, ElementType type,
                                           std::size_t size) const {
  const auto content = std::as_bytes(std::span(array(name, type).bytes));
  if (content.size() != size) {
    throw InputError(fmt::format("the stored dataset /{} has the wrong size", name));
  }
  return content;
}

void Snapshot::copy_to(std::string_view name, ElementType type,
                       std::span<std::byte> destination) const {
  std::ranges::copy(bytes(name, type, destination.size()), destination.begin());
}

std::string Snapshot::text(std::string_view name) const {
  const std::string& bytes = array(name, ElementType::kText).bytes;
  return bytes.substr(0, bytes.find('\0'));
}

std::vector<std::string> Snapshot::texts(std::string_view name) const {
  const Array& stored = array(name, ElementType::kText);
  std::vector<std::string> texts;
  for (Index i = 0; i < stored.count(); ++i) {
    const std::string padded = stored.bytes.substr(i * stored.element_bytes, stored.element_bytes);
    texts.push_back(padded.substr(0, padded.find('\0')));
  }
  return texts;
}

std::uint64_t Snapshot::hash() const {
  Hash hash;
  for (const auto& [name, array] : arrays_) {
    hash.add(name).add_number(static_cast<int>(array.type)).add(array.shape).add(array.bytes);
  }
  return hash.value();
}

}  // namespace nestgrad
