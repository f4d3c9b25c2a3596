#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/numpy.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// Reads a possibly unaligned T, and reverses its bytes if `swapped` is set.
template <class T>
T load(const char* at, bool swapped) {
  std::array<char, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), at, sizeof(T));
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// A view of the array in a .npy file. After a magic string, a version and a length, the file has a
/// header such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }, and then the values.
class NpyArray {
 public:
  NpyArray(std::string_view bytes, std::string source) : source_(std::move(source)) {
    if (!is_npy(bytes) || bytes.size() < 12) damaged();
    constexpr bool kSwapsLength = std::endian::native == std::endian::big;
    // Version 1 stores the header's length in two bytes, and later versions in four.
    const bool is_short = bytes[6] == 1;
    const std::size_t start = is_short ? 10 : 12;
    const std::size_t length = is_short ? load<std::uint16_t>(&bytes[8], kSwapsLength)
                                        : load<std::uint32_t>(&bytes[8], kSwapsLength);
    if (length > bytes.size() - start) damaged();
    header_ = bytes.substr(start, length);
    values_ = bytes.substr(start + length);
    read_type();
    by_column_ = after("'fortran_order'").starts_with("True");
    read_shape();
  }

  bool is_text() const { return family_ == 'U' || family_ == 'S'; }
  /// Returns the raw values if they are unsigned bytes in row-major order, and otherwise "".
  std::string_view plain_bytes() const {
    return is_bytes() && !by_column_ ? values_.substr(0, size) : "";
  }
  bool is_bytes() const { return family_ == 'u' && item_size_ == 1; }

  /// Calls `take(position, value)` for each element, where `position` is its row-major index. The
  /// value has the array's own type.
  template <class Take>
  void for_each_number(const Take& take) const {
    const auto run = [&]<class T>(T /*type*/) {
      for_each([&](Index at, const char* item) { take(at, load<T>(item, swapped_)); });
    };
    const std::string type = family_ + std::to_string(item_size_);
    if (type == "f2") {
      return for_each([&](Index at, const char* item) {
        take(at, static_cast<float>(
                     Eigen::numext::bit_cast<Eigen::half>(load<std::uint16_t>(item, swapped_))));
      });
    }
    if (type == "f4") return run(float{});
    if (type == "f8") return run(double{});
    if (type == "u1" || type == "b1") return run(std::uint8_t{});
    if (type == "u2") return run(std::uint16_t{});
    if (type == "u4") return run(std::uint32_t{});
    if (type == "u8") return run(std::uint64_t{});
    if (type == "i1") return run(std::int8_t{});
    if (type == "i2") return run(std::int16_t{});
    if (type == "i4") return run(std::int32_t{});
    if (type == "i8") return run(std::int64_t{});
    throw InputError(fmt::format("{} holds the type {}, which is no real number of up to 64 bits",
                                 source_, quote(type)));
  }

  void add_texts(CategoryBuilder& builder) const {
    for_each([&](Index /*at*/, const char* item) {
      std::string text(item, item_size_);
      if (family_ == 'U') {
        const bool little = (std::endian::native == std::endian::little) != swapped_;
        text = to_utf8(text, little ? "UTF-32LE" : "UTF-32BE", source_);
      }
      builder.add_unless_empty(std::string_view(text).substr(0, text.find('\0')));
    });
  }

  std::vector<Index> shape;
  Index size = 1;

 private:
  [[noreturn]] void damaged() const { throw InputError(source_ + " is a damaged NumPy file"); }

  /// Returns the text of the header that follows `key` and its colon.
  std::string_view after(std::string_view key) const {
    const std::size_t colon = header_.find(':', std::min(header_.find(key), header_.size()));
    if (colon == std::string_view::npos) damaged();
    return trim(header_.substr(colon + 1));
  }

  void read_type() {
    std::string_view type = after("'descr'");
    if (type.starts_with('[') || type.starts_with("'|O")) {
      throw InputError(source_ +
                       " holds records or Python objects; save it with astype(float), or for "
                       "labels astype(str)");
    }
    type = type.substr(0, type.find('\'', 1));
    if (type.size() < 4) damaged();
    swapped_ = type[1] == (std::endian::native == std::endian::little ? '>' : '<');
    family_ = type[2];
    const double count = parse_number(type.substr(3, type.find('[') - 3)).value_or(0);
    if (!(count >= 1 && count < 1e6)) damaged();
    item_size_ = static_cast<Index>(count) * (family_ == 'U' ? 4 : 1);
  }

  void read_shape() {
    std::string_view list = after("'shape'");
    if (!list.starts_with('(')) damaged();
    list = list.substr(1, list.find(')') - 1);
    double count = 1;
    while (!trim(list).empty()) {
      const std::size_t comma = std::min(list.find(','), list.size());
      const std::string_view word = trim(list.substr(0, comma));
      const double extent = parse_number(word.substr(0, word.find('L'))).value_or(-1);
      if (!(extent >= 0 && extent < 1e15) || extent != std::floor(extent)) damaged();
      shape.push_back(static_cast<Index>(extent));
      if (shape.size() > 4) throw InputError(source_ + " has more than 4 dimensions");
      count *= extent;
      list.remove_prefix(std::min(comma + 1, list.size()));
    }
    if (shape.empty() || count == 0) throw InputError(source_ + " has no rows");
    if (count * item_size_ > static_cast<double>(values_.size())) {
      throw InputError(
          fmt::format("{} is cut short: its header promises {:.0f} bytes of values, and it has {}",
                      source_, count * item_size_, values_.size()));
    }
    size = static_cast<Index>(count);
  }

  /// Calls `visit(row-major index, pointer to the element)` for each element, in the file's order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index i = 0; i < size; ++i) {
      Index at = i;
      if (by_column_) {
        at = 0;
        for (Index rest = i, k = 0; k < std::ssize(shape); rest /= shape[k++]) {
          at = at * shape[k] + rest % shape[k];
        }
      }
      visit(at, values_.data() + i * item_size_);
    }
  }

  std::string source_;
  std::string_view header_, values_;
  /// NumPy's letter for the kind of element, such as 'f' for floats or 'U' for Unicode text.
  char family_ = 0;
  Index item_size_ = 0;
  bool swapped_ = false;
  bool by_column_ = false;
};

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Dataset parse_npy(std::string_view bytes, const std::string& source) {
  const NpyArray array(bytes, source);
  if (array.is_text()) throw InputError(source + " holds text, not numbers");
  Dataset data;
  data.source = source;
  data.rows = array.shape[0];
  data.shape.assign(array.shape.begin() + 1, array.shape.end());
  if (data.shape.empty()) data.shape = {1};
  const auto fill = [&]<class T>(Pages<T>& values) {
    require_memory(static_cast<double>(array.size) * sizeof(T), source);
    values.resize(array.size);
    array.for_each_number([&](Index at, auto value) { values[at] = static_cast<T>(value); });
  };
  if (const std::string_view plain = array.plain_bytes(); !plain.empty()) {
    data.bytes.assign(plain.begin(), plain.end());
  } else {
    array.is_bytes() ? fill(data.bytes) : fill(data.numbers);
  }
  return data;
}

std::vector<Index> npy_shape(std::string_view bytes, const std::string& source) {
  return NpyArray(bytes, source).shape;
}

CellTable parse_npy_table(std::string_view bytes, const std::string& source) {
  const NpyArray array(bytes, source);
  if (array.is_text()) throw InputError(source + " holds text, not numbers");
  CellTable table(source, "a NumPy matrix");
  table.rows = array.shape[0];
  const Index width = array.size / table.rows;
  table.require_room(static_cast<double>(table.rows), width);
  table.columns.resize(width);
  // In either order of the file, the values of one column come from its first row to its last.
  array.for_each_number([&](Index at, auto value) { table.columns[at % width].add_number(value); });
  return table;
}

Categories parse_npy_labels(std::string_view bytes, const std::string& source) {
  const NpyArray array(bytes, source);
  if (array.size != array.shape[0]) {
    throw InputError(source +
                     " has several values a row, where one label is expected; if they are one-hot, "
                     "save their argmax");
  }
  CategoryBuilder builder;
  if (array.is_text()) {
    array.add_texts(builder);
    return builder.finish();
  }
  array.for_each_number([&](Index /*row*/, auto value) { builder.add_number(value); });
  return builder.finish();
}

}  // namespace nestgrad
