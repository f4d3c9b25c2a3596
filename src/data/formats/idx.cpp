#include "data/formats/idx.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/files.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

template <class T>
T from_big_endian(const char* source) {
  std::array<char, sizeof(T)> bytes{};
  std::copy_n(source, sizeof(T), bytes.begin());
  if (std::endian::native == std::endian::little) std::reverse(bytes.begin(), bytes.end());
  return std::bit_cast<T>(bytes);
}

/// Converts `count` values of type T. The count is a double because the sizes in a damaged header
/// could overflow an integer.
template <class T>
void read_values(std::string_view values, double count, Dataset& data) {
  const double promised = count * sizeof(T), held = static_cast<double>(values.size());
  if (promised != held) {
    throw InputError(fmt::format(
        "{} is {}: its header promises {:.0f} bytes of values, but it has {}", data.source,
        held < promised ? "cut short" : "damaged", promised, values.size()));
  }
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    data.bytes.assign(values.begin(), values.end());
  } else {
    data.numbers.resize(values.size() / sizeof(T));
    for (std::size_t i = 0; i < data.numbers.size(); ++i) {
      data.numbers[i] = static_cast<float>(from_big_endian<T>(values.data() + i * sizeof(T)));
    }
  }
}

}  // namespace

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && bytes[2] >= 0x08 &&
         bytes[2] <= 0x0E && bytes[2] != 0x0A && bytes[3] >= 1 && bytes[3] <= 4;
}

Dataset parse_idx(std::string_view bytes, const std::string& source) {
  const std::size_t header = 4 + 4 * static_cast<std::size_t>(bytes[3]);
  if (bytes.size() < header) throw InputError(source + " is cut short, inside its header");
  Dataset data;
  data.source = source;
  data.rows = from_big_endian<std::uint32_t>(bytes.data() + 4);
  auto count = static_cast<double>(data.rows);
  for (std::size_t at = 8; at < header; at += 4) {
    data.shape.push_back(from_big_endian<std::uint32_t>(bytes.data() + at));
    count *= static_cast<double>(data.shape.back());
  }
  if (count == 0) throw InputError(source + " holds no values");
  if (data.shape.empty()) data.shape = {1};

  const std::string_view values = bytes.substr(header);
  if (bytes[2] == 0x08) read_values<std::uint8_t>(values, count, data);
  if (bytes[2] == 0x09) read_values<std::int8_t>(values, count, data);
  if (bytes[2] == 0x0B) read_values<std::int16_t>(values, count, data);
  if (bytes[2] == 0x0C) read_values<std::int32_t>(values, count, data);
  if (bytes[2] == 0x0D) read_values<float>(values, count, data);
  if (bytes[2] == 0x0E) read_values<double>(values, count, data);
  return data;
}

std::string idx_labels_beside(const std::string& images) {
  const Path path(images);
  std::string name = path.filename();
  const std::size_t word = name.rfind("images"), rank = name.rfind("idx3");
  if (word == std::string::npos) return {};
  if (rank != std::string::npos) name.replace(rank, 4, "idx1");
  name.replace(word, 6, "labels");
  const Path labels = path.parent_path() / name;
  return file_exists(labels) ? labels.string() : "";
}

}  // namespace nestgrad
