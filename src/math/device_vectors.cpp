#include "math/device_vectors.h"

#include <algorithm>
#include <array>
#include <exception>
#include <numeric>

namespace nestgrad {
namespace {

std::weak_ptr<DeviceBackend>& backend_of_thread() {
  thread_local std::weak_ptr<DeviceBackend> backend;
  return backend;
}

/// Merges the terms of each vector, and puts that of the target first.
std::vector<DeviceVectors::Term> merged_terms(const float* target,
                                              std::span<const DeviceVectors::Term> terms) {
  using Term = DeviceVectors::Term;
  std::vector<Term> merged;
  for (const Term& term : terms) {
    const auto same = std::ranges::find(merged, term.vector, &Term::vector);
    if (same != merged.end()) {
      same->factor += term.factor;
    } else {
      merged.insert(term.vector == target ? merged.begin() : merged.end(), term);
    }
  }
  return merged;
}

}  // namespace

void DeviceVectors::use(const std::shared_ptr<DeviceBackend>& backend) {
  backend_of_thread() = backend;
}

DeviceVectors::Copies::const_iterator DeviceVectors::first_after(const float* address) const {
  const auto next = copies_.upper_bound(address);
  if (next == copies_.begin()) return next;
  const auto last = std::prev(next);
  return std::less()(address, last->first + last->second.size) ? last : next;
}

bool DeviceVectors::holds(std::span<const float> values) const {
  const auto copy = first_after(values.data());
  return !values.empty() && copy != copies_.end() &&
         std::less()(copy->first, values.data() + values.size());
}

void DeviceVectors::bring_to_host(std::span<const float> values) {
  while (holds(values)) {
    const auto copy = first_after(values.data());
    backend_->remove(copy->first, copy->second.has_changed);
    copies_.erase(copy);
  }
}

void DeviceVectors::bring_all_to_host() {
  while (!copies_.empty()) bring_to_host({copies_.begin()->first, 1});
}

DeviceVectors::Copy& DeviceVectors::require(const float* vector, Index size, bool has_values) {
  const auto found = copies_.find(vector);
  if (found != copies_.end() && found->second.size == size) return found->second;
  bring_to_host({vector, static_cast<std::size_t>(size)});
  backend_->create(vector, size, has_values);
  return copies_.emplace(vector, Copy{size}).first->second;
}

void DeviceVectors::for_each_piece(std::span<const float* const> operands, Index size,
                                   const Piece& on_host, const Piece& on_device) {
  for (Index done = 0; done < size;) {
    Index first = size, count = 0;
    for (const float* operand : operands) {
      while (holds({operand + done, operand + size})) {
        const auto copy = first_after(operand + done);
        const Index start = copy->first - operand;
        if (start < done || start + copy->second.size > size) {
          bring_to_host({copy->first, 1});  // The operation covers only a part of this copy.
          continue;
        }
        if (start < first) std::tie(first, count) = std::pair(start, copy->second.size);
        break;
      }
    }
    if (first > done) on_host(done, first - done);
    if (count > 0) on_device(first, count);
    done = first + count;
  }
}

void DeviceVectors::combine(std::span<float> target, std::span<const Term> terms) {
  const std::vector<Term> merged = merged_terms(target.data(), terms);
  std::vector<const float*> operands{target.data()};
  for (const Term& term : merged) operands.push_back(term.vector);
  for_each_piece(
      operands, std::ssize(target),
      [&](Index first, Index count) {
        for (Index i = first; i < first + count; ++i) {
          float sum = 0;
          for (const Term& term : merged) sum += term.factor * term.vector[i];
          target[i] = sum;
        }
      },
      [&](Index first, Index count) {
        std::vector<Term> part = merged;
        for (Term& term : part) read(term.vector += first, count);
        require(&target[first], count, false).has_changed = true;
        backend_->combine(&target[first], part);
      });
}

float DeviceVectors::squared_norm(std::span<const float> values) {
  float total = 0;
  const float* const start = values.data();
  for_each_piece(
      {&start, 1}, std::ssize(values),
      [&](Index first, Index count) {
        total = std::inner_product(start + first, start + first + count, start + first, total);
      },
      [&](Index first, Index /*count*/) { total += backend_->squared_norm(start + first); });
  return total;
}

void DeviceVectors::move_by_adam(std::span<float> x, float* mean, float* square,
                                 const float* gradient, const AdamMove& move,
                                 const std::function<void(Index, Index)>& on_host) {
  const std::array<const float*, 4> operands{x.data(), mean, square, gradient};
  for_each_piece(operands, std::ssize(x), on_host, [&](Index first, Index count) {
    for (const float* changed : std::span(operands).first(3)) write(changed + first, count);
    read(gradient + first, count);
    backend_->move_by_adam(&x[first], mean + first, square + first, gradient + first, move);
  });
}

std::vector<std::span<float>> DeviceVectors::write_parts(std::span<float> values) {
  std::vector<std::span<float>> parts;
  const float* const start = values.data();
  for_each_piece(
      {&start, 1}, std::ssize(values), [](Index, Index) {},
      [&](Index first, Index count) {
        write(start + first, count);
        parts.push_back(values.subspan(first, count));
      });
  return parts;
}

DeviceScope::DeviceScope() {
  if (DeviceVectors::active_ != nullptr || backend_of_thread().expired()) return;
  own_ = std::make_unique<DeviceVectors>(backend_of_thread().lock());
  DeviceVectors::active_ = own_.get();
}

// NOLINTNEXTLINE(bugprone-exception-escape): it throws only if no other exception is on its way.
DeviceScope::~DeviceScope() noexcept(false) {
  if (!own_) return;
  DeviceVectors::active_ = nullptr;
  const bool is_unwinding = std::uncaught_exceptions() > 0;
  try {
    own_->bring_all_to_host();
  } catch (...) {
    if (!is_unwinding) throw;
  }
}

}  // namespace nestgrad
