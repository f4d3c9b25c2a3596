#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

enum class ElementType { kFloat, kDouble, kInteger, kText };

template <class T>
constexpr ElementType element_type() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, Index>);
  if (std::is_same_v<T, float>) return ElementType::kFloat;
  return std::is_same_v<T, double> ? ElementType::kDouble : ElementType::kInteger;
}

/// A scalar or a dense array, stored as raw bytes. The strings of a text array are padded with zero
/// bytes to a common width.
struct Array {
  ElementType type = ElementType::kDouble;
  Index element_bytes = 0;
  std::vector<Index> shape;  // Empty for a scalar.
  std::string bytes;

  Index count() const { return std::ssize(bytes) / element_bytes; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& type& element_bytes& shape& bytes;
  }
};

/// The content of a checkpoint or a result file, in memory: a map from names such as "solver/x" to
/// arrays. snapshot_file.h reads and writes it as HDF5.
///
/// The getters throw an InputError if the array is missing or has another element type.
class Snapshot {
 public:
  using Arrays = std::map<std::string, Array, std::less<>>;

  void put_array(const std::string& name, Array array) { arrays_[name] = std::move(array); }
  /// Stores the values of a contiguous container. The array is one-dimensional unless `shape` is
  /// given.
  template <class Container>
  void put(const std::string& name, const Container& values, std::vector<Index> shape = {}) {
    if (shape.empty()) shape = {static_cast<Index>(values.size())};
    put_numbers(name, values.data(), values.size(), std::move(shape));
  }
  template <class T>
  void put_scalar(const std::string& name, T value) {
    put_numbers(name, &value, 1, {});
  }
  void put_text(const std::string& name, const std::string& text);
  void put_texts(const std::string& name, const std::vector<std::string>& texts);

  /// Adds the arrays of `other`. Where both have an array of the same name, this snapshot keeps its
  /// own.
  void merge(const Snapshot& other) { arrays_.insert(other.arrays_.begin(), other.arrays_.end()); }

  bool contains(std::string_view name) const { return arrays_.contains(name); }
  /// Returns the content of an array. Throws an InputError unless it has exactly `size` bytes.
  std::span<const std::byte> bytes(std::string_view name, ElementType type, std::size_t size) const;
  /// Copies an array. Throws an InputError unless it is exactly as large as `destination`.
  void copy_to(std::string_view name, ElementType type, std::span<std::byte> destination) const;
  template <class T>
  std::vector<T> get(std::string_view name) const {
    std::vector<T> values(array(name, element_type<T>()).count());
    copy_to(name, element_type<T>(), std::as_writable_bytes(std::span(values)));
    return values;
  }
  template <class T>
  T scalar(std::string_view name) const {
    T value{};
    copy_to(name, element_type<T>(), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  std::string text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

  const Arrays& arrays() const { return arrays_; }
  /// Returns a hash of every array's name, type, shape and values.
  std::uint64_t hash() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& arrays_;
  }

 private:
  template <class T>
  void put_numbers(const std::string& name, const T* values, std::size_t count,
                   std::vector<Index> shape) {
    const auto* first = reinterpret_cast<const char*>(values);
    put_array(name, {element_type<T>(), sizeof(T), std::move(shape),
                     std::string(first, first + count * sizeof(T))});
  }
  const Array& array(std::string_view name, ElementType type) const;

  Arrays arrays_;
};

}  // namespace nestgrad
