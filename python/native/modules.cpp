#include "modules.h"

#include "data/content/encoder.h"
#include "data/data_options.h"
#include "data/external_rows.h"
#include "data/source_files.h"
#include "data/table/categories.h"
#include "math/device_vectors.h"
#include "nn/model_options.h"
#include "nn/row_context.h"
#include "torch_device.h"

namespace nestgrad::python {
namespace {

/// The Network of a PyTorch module; see _modules/network.py. It takes one point in a pass, so that
/// only one pass's activations are held at a time.
class TorchNetwork final : public Network, public TakesRowContext {
 public:
  TorchNetwork(const Sizes& sizes, PythonObject network, std::shared_ptr<DeviceBackend> device)
      : Network(sizes),
        network_(std::move(network)),
        device_(std::move(device)),
        buffer_(sizes.outputs, sizes.block_rows) {
    DeviceVectors::use(device_);
  }

  void initialize(std::span<float> parameters, const RandomKey& key) const override {
    network_.run("initialize", address(parameters.data()), Random(key).bits());
  }

  void forward(ConstMatrix inputs, Points points, const Normalization& normalization) override {
    if (device_) DeviceVectors::active()->read(points[0], sizes().parameters);
    rows_.clear();
    noise_.clear();
    for (Index i = 0; i < inputs.rows; ++i) {
      rows_.push_back(context_of(i).row);
      noise_.push_back(context_of(i).noise);
    }
    const Matrix out = outputs(0);
    const bool has_statistics = sizes().statistics > 0;
    network_.run(
        "forward", address(points[0]),
        std::tuple(context_of(0).source, Span::of(rows_.data(), inputs.rows),
                   Span::of(noise_.data(), inputs.rows), address(inputs.data), inputs.stride),
        std::tuple(normalization.anchors, address(has_statistics ? normalization.fixed : nullptr),
                   address(normalization.sums)),
        context_of(0).is_differenced, address(out.data), out.stride);
  }

  Matrix outputs(Index /*point*/) override { return buffer_.left(std::ssize(rows_)); }

  void backward(float* gradient) override {
    if (device_) DeviceVectors::active()->write(gradient, sizes().parameters);
    network_.run("backward", address(gradient));
  }

 private:
  PythonObject network_;
  /// It is null if the module works on the engine's own memory.
  std::shared_ptr<DeviceBackend> device_;
  Buffer buffer_;
  std::vector<Index> rows_;
  std::vector<std::uint64_t> noise_;
};

/// See _modules/rows.py.
class PythonRows final : public ExternalRows {
 public:
  PythonRows(Description description, PythonObject rows)
      : ExternalRows(std::move(description)), rows_(std::move(rows)) {}

  void read_categories(Dataset& data, const Notify& notify) override {
    data.labels = categories("labels");
    data.groups = categories("groups");
    for (const std::string& notice : rows_.get<std::vector<std::string>>("take_notices"))
      notify(notice);
  }

  void announce(std::span<const Index> rows, std::span<const std::uint64_t> noise) override {
    rows_.run("announce", Span::of(rows.data(), std::ssize(rows)),
              Span::of(noise.data(), std::ssize(noise)));
  }

 private:
  Categories categories(const char* method) const {
    const auto [names, codes] =
        rows_.get<std::pair<std::vector<std::string>, std::vector<Index>>>(method);
    CategoryBuilder builder;
    for (const Index code : codes) builder.add(names[code]);
    return builder.finish();
  }

  PythonObject rows_;
};

/// Returns the one back end of a Python device, or null for the engine's own memory.
std::shared_ptr<DeviceBackend> backend_of(const Bridge& bridge, const py::object& device) {
  thread_local std::pair<const void*, std::weak_ptr<DeviceBackend>> last;
  if (!device.attr("has_copies").cast<bool>()) return nullptr;
  std::shared_ptr<DeviceBackend> backend = last.second.lock();
  if (backend && last.first == device.ptr()) return backend;
  backend = std::make_shared<TorchDevice>(PythonObject(bridge, device));
  last = {device.ptr(), backend};
  return backend;
}

std::unique_ptr<Network> make_torch_network(const Bridge& bridge, const ModelOptions& options,
                                            const ModelSpec& spec, bool only_body) {
  const auto wrap = [&](const py::object& network) -> std::unique_ptr<Network> {
    const auto size = [&](const char* name) { return network.attr(name).cast<Index>(); };
    const Network::Sizes sizes{.parameters = size("parameter_count"),
                               .outputs = size("outputs"),
                               .features = size("features"),
                               .statistics = size("statistic_count"),
                               .block_rows = size("pass_rows"),
                               .couples_rows = network.attr("couples_rows").cast<bool>()};
    return std::make_unique<TorchNetwork>(sizes, PythonObject(bridge, network),
                                          backend_of(bridge, network.attr("device")));
  };
  return bridge.call("make_network", wrap, options.kind, spec.input_shape, spec.outputs, only_body,
                     options.external_shape.has_value(), options.device, options.precision,
                     options.pass_rows, spec.norm_rows, spec.threads);
}

std::shared_ptr<ExternalRows> wrapped_rows(const Bridge& bridge, const py::object& rows) {
  if (rows.is_none()) return nullptr;
  return std::make_shared<PythonRows>(
      ExternalRows::Description{
          rows.attr("number").cast<Index>(), static_cast<Index>(py::len(rows)),
          rows.attr("shape").cast<std::vector<Index>>(), rows.attr("is_text").cast<bool>(),
          rows.attr("fingerprint").cast<std::string>()},
      PythonObject(bridge, rows));
}

/// See _modules/encoders.py.
class TorchEncoder final : public Encoder {
 public:
  explicit TorchEncoder(PythonObject encoder) : encoder_(std::move(encoder)) {}

  void add_text(const std::string& text) override { encoder_.run("add_text", text); }
  void add_image(const Image& image) override {
    encoder_.run("add_image", Span::of(image.pixels.data(), image.shape.size()),
                 image.shape.dimensions());
  }
  std::vector<float> take_features() override {
    return encoder_.get<std::vector<float>>("take_features");
  }

 private:
  PythonObject encoder_;
};

void install_encoders(const std::shared_ptr<const Bridge>& bridge) {
  encoder_library().resolve = [bridge](const std::string& name,
                                       const std::vector<std::string>& texts,
                                       const Notify& notify) {
    const auto [resolved, notice] =
        bridge->get<std::pair<std::string, std::string>>("resolve_encoder", name, texts);
    if (!notice.empty()) notify(notice);
    return resolved;
  };
  encoder_library().open = [bridge](const std::string& name, const std::string& device) {
    const auto wrap = [&](const py::object& encoder) {
      return std::make_unique<TorchEncoder>(PythonObject(*bridge, encoder));
    };
    return bridge->call("open_encoder", wrap, name, device);
  };
}

}  // namespace

void install_modules(py::handle dispatcher) {
  const auto bridge = std::make_shared<const Bridge>(dispatcher);
  set_module_factory([bridge](const ModelOptions& options, const ModelSpec& spec, bool only_body) {
    return make_torch_network(*bridge, options, spec, only_body);
  });
  const auto wrap = [bridge](const py::object& rows) { return wrapped_rows(*bridge, rows); };
  set_external_opener(
      [bridge, wrap](const DataSource& source, const DataOptions& options) {
        const DataNeeds& needs = options.needs;
        std::vector<std::string> listed, names;
        if (needs.context > 0 && (source.paths.size() > 1 || !source.names.empty())) {
          for (const ShardFile& part : listed_sources(source)) listed.push_back(part.path);
          names = names_of_sources(source, listed_sources(source));
        }
        return bridge->call("open_rows", wrap, source.path, needs.module, options.columns.group,
                            options.table.encoding, needs.context, needs.most_tokens, listed,
                            names);
      },
      [bridge, wrap](const std::vector<std::string>& texts) {
        return bridge->call("hold_texts", wrap, texts);
      });
  install_encoders(bridge);
}

}  // namespace nestgrad::python
