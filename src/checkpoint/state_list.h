#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/snapshot.h"
#include "distributed/collective.h"

namespace nestgrad {

/// The variables that an object needs in order to go on. The object lists them once, by calling
/// this on each, and the list serves saving, loading and hashing. It refers to the variables, so it
/// is valid only while they keep their place and size.
class StateList {
 public:
  template <class Variable>
  void operator()(const std::string& name, Variable& variable) {
    if constexpr (std::is_arithmetic_v<Variable>) {
      add(name, std::span(&variable, 1), true);
    } else {
      add(name, std::span(variable.data(), variable.size()), false);
    }
  }

  /// One that is left as it is if a checkpoint lacks it.
  template <class Variable>
  void optional(const std::string& name, Variable& variable) {
    (*this)(name, variable);
    fields_.back().optional = true;
  }
  /// For variables that lag: `refresh` is called before they are saved or hashed.
  void before_reading(std::function<void()> refresh) { refreshes_.push_back(std::move(refresh)); }

  /// This rank's part, from `first` on, of a vector of `total` entries that the ranks hold in turn.
  /// It is stored whole, so that any number of ranks can take it up.
  template <class Part>
  void owned(const std::string& name, Part& part, Index first, Index total) {
    using T = typename Part::Scalar;
    const auto bytes = std::as_writable_bytes(std::span(part.data(), part.size()));
    parts_.push_back({{name, element_type<T>(), sizeof(T), false, bytes}, first, total});
  }
  /// Collective; the result is on the aggregator.
  void gather_owned(Collective& collective, const std::string& group, Snapshot& snapshot) const;
  void load_owned(const std::string& group, const Snapshot& snapshot) const;

  /// These three leave out the owned parts.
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
    bool optional = false;
  };

  struct OwnedPart {
    Field field;
    Index first;
    Index total;
  };

  template <class T>
  void add(const std::string& name, std::span<T> values, bool scalar) {
    fields_.push_back({name, element_type<T>(), sizeof(T), scalar, std::as_writable_bytes(values)});
  }

  std::vector<Field> fields_;
  std::vector<OwnedPart> parts_;
  std::vector<std::function<void()>> refreshes_;
};

}  // namespace nestgrad
