#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/snapshot.h"

namespace nestgrad {

/// The variables that an object needs in order to go on. The object lists them once, by calling
/// this on each, and the list serves saving, loading and hashing. It refers to the variables, so it
/// is valid only while they keep their place and size.
class State {
 public:
  template <class Variable>
  void operator()(const std::string& name, Variable& variable) {
    if constexpr (std::is_arithmetic_v<Variable>) {
      add(name, std::span(&variable, 1), true);
    } else {
      add(name, std::span(variable.data(), variable.size()), false);
    }
  }

  void save(const std::string& group, Snapshot& snapshot) const;
  void load(const std::string& group, const Snapshot& snapshot) const;
  std::uint64_t hash() const;

 private:
  struct Field {
    std::string name;
    ElementType type;
    Index element_bytes;
    bool scalar;
    std::span<std::byte> bytes;
  };

  template <class T>
  void add(const std::string& name, std::span<T> values, bool scalar) {
    fields_.push_back({name, element_type<T>(), sizeof(T), scalar, std::as_writable_bytes(values)});
  }

  std::vector<Field> fields_;
};

}  // namespace nestgrad
