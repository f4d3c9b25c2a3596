#include "core/state.h"

#include "core/hash.h"

namespace nestgrad {

void State::save(const std::string& group, Snapshot& snapshot) const {
  for (const Field& field : fields_) {
    const auto* first = reinterpret_cast<const char*>(field.bytes.data());
    Array array{
        field.type, field.element_bytes, {}, std::string(first, first + field.bytes.size())};
    if (!field.scalar) array.shape = {array.count()};
    snapshot.put_array(group + '/' + field.name, std::move(array));
  }
}

void State::load(const std::string& group, const Snapshot& snapshot) const {
  for (const Field& field : fields_) {
    snapshot.copy_to(group + '/' + field.name, field.type, field.bytes);
  }
}

std::uint64_t State::hash() const {
  Hash hash;
  for (const Field& field : fields_) hash.add_bytes(field.bytes);
  return hash.value();
}

}  // namespace nestgrad
