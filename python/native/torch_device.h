#pragma once

#include "math/device_backend.h"
#include "python_object.h"

namespace nestgrad::python {

/// The back end whose copies are PyTorch tensors; see _modules/device.py.
class TorchDevice final : public DeviceBackend {
 public:
  explicit TorchDevice(PythonObject device) : device_(std::move(device)) {}

  void create(const float* vector, Index size, bool has_values) override {
    device_.run("create", address(vector), size, has_values);
  }
  void remove(const float* vector, bool has_changed) override {
    device_.run("remove", address(vector), has_changed);
  }
  void download(const float* vector) override { device_.run("download", address(vector)); }
  void upload(const float* vector) override { device_.run("upload", address(vector)); }

  void combine(const float* target, std::span<const Term> terms) override {
    std::vector<std::pair<float, std::uintptr_t>> pairs;
    for (const Term& term : terms) pairs.emplace_back(term.factor, address(term.vector));
    device_.run("combine", address(target), pairs);
  }
  float squared_norm(const float* vector) override {
    return device_.get<float>("squared_norm", address(vector));
  }
  void move_by_adam(const float* x, const float* mean, const float* square, const float* gradient,
                    const AdamMove& move) override {
    device_.run("move_by_adam",
                std::array{address(x), address(mean), address(square), address(gradient)},
                std::array{move.mean_rate, move.square_rate, move.step, move.epsilon});
  }
  void add_sketch(const float* vector, std::span<const float> signs,
                  std::span<float> sketch) override {
    device_.run("add_sketch", address(vector), address(signs.data()), address(sketch.data()),
                sketch.size());
  }

  bool connect(int rank, int ranks, const AllGather& all_gather) override {
    const std::vector<std::string> places = all_gather(device_.get<std::string>("place"));
    if (!device_.get<bool>("can_connect", places)) return false;
    const std::vector<std::string> known =
        all_gather(device_.get<bool>("is_connected_to", places) ? "yes" : "no");
    if (std::ranges::count(known, "yes") == ranks) return true;
    const std::string port = all_gather(device_.get<std::string>("listen", rank, places))[0];
    device_.run("connect", rank, ranks, places, port);
    return true;
  }
  void all_reduce(const float* vector) override { device_.run("all_reduce", address(vector)); }

 private:
  PythonObject device_;
};

}  // namespace nestgrad::python
