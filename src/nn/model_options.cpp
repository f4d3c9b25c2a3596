#include "nn/model_options.h"

#include <fmt/core.h>

#include "base/text.h"
#include "nestgrad/core/error.h"
#include "nn/builtin_models.h"
#include "nn/cross_fitted.h"
#include "nn/dense.h"

namespace nestgrad {
namespace {

/// Returns how a network contradicts its model's traits, or null if it does not.
const char* contradiction(const Network& network, const ModelTraits& traits) {
  if ((network.sizes().statistics > 0) != traits.has_batch_statistics) {
    return "its trait has_batch_statistics must be set exactly if its network has statistics";
  }
  if (dynamic_cast<const SecondOrderNetwork*>(&network) != nullptr &&
      network.sizes().points != Network::kMaxPoints) {
    return "a SecondOrderNetwork must take kMaxPoints points in a pass";
  }
  return nullptr;
}

std::unique_ptr<Network> checked_network(std::unique_ptr<Network> network, const ModelKind& kind,
                                         Index outputs) {
  const char* fault = network == nullptr ? "its factory returned no network"
                      : outputs > 0 && network->sizes().outputs != outputs
                          ? "its network does not have ModelSpec::outputs outputs"
                          : contradiction(*network, kind.traits);
  if (fault == nullptr) return network;
  throw Error(Status::kFailed, fmt::format("the model {} is faulty: {}", kind.name, fault));
}

std::vector<Index> usual_widths(const ModelTraits& traits) {
  return traits.embeds_columns ? std::vector<Index>{128, 128} : std::vector<Index>{256};
}

}  // namespace

ModelOptions ModelOptions::of_kind(const std::string& other, Index other_folds) const {
  ModelOptions copy = *this;
  copy.kind = other;
  copy.folds = other_folds;
  if (!hidden_is_given) copy.hidden = usual_widths(copy.traits());
  return copy;
}

void ModelOptions::declare(Options& option) {
  std::vector<std::string> kinds;
  for (const ModelKind& model : all_models()) kinds.push_back(model.name);
  if (option.has("model.kind") && module_family(option.given("model.kind").text) != nullptr) {
    kinds.push_back(option.given("model.kind").text);
  }
  option("model.kind", kind, kinds,
         "The model; also auto, torch:MODULE:FUNCTION, timm:NAME or hf:NAME",
         "a PyTorch model is torch:FILE:NAME, timm:NAME or hf:NAME");
  hidden = usual_widths(traits());
  option("model.hidden", hidden, {1, 5e5}, "The widths of the hidden layers of mlp and tabular");
  hidden_is_given = option.has("model.hidden");
  option("model.norm_rows", norm_rows, {2, kMostNormRows},
         "Batch norm takes its statistics over this many rows at a time, all on one rank");
  option("model.kernels", kernels, {"tuned", "reference"},
         "The fast kernels, or the slow ones in double precision that check them");
  declare_device(option);
  option("model.precision", precision, {"auto", "float32", "bfloat16"},
         "The precision of training passes; auto is bfloat16 only for linear and mlp on images");
  option("model.pass_rows", pass_rows, {0, kMostNormRows},
         "Rows in one pass through a PyTorch module; 0 chooses them by their memory");
}

void ModelOptions::declare_device(Options& option) {
  option("model.device", device,
         "Where a PyTorch module or an encoder runs: auto, cpu, cuda or cuda:N");
}

ModelSpec ModelOptions::spec(const std::vector<Index>& shape, Index outputs) const {
  if (traits().needs_images && shape.size() == 1 && !is_module()) {
    throw InputError(
        fmt::format("{} takes images, but these rows are flat; if their {} features are pixels, "
                    "give data.shape = [height, width] or [height, width, channels]",
                    kind, shape[0]));
  }
  return {.input_shape = external_shape.value_or(shape),
          .outputs = outputs,
          .hidden = hidden,
          .norm_rows = norm_rows,
          .threads = threads,
          .reference_kernels = kernels == "reference",
          .needs_body = needs_body,
          .columns = columns};
}

Index ModelOptions::tasks_in_a_pass(const std::vector<Index>& shape) const {
  const bool is_dense = traits().has_curvature && traits().uses_hidden && !needs_body;
  if (folds > 1 || !is_dense || hidden.empty()) return folds;
  return (hidden[0] - 1) / units_per_task(Volume::of(shape).size(), hidden[0]) + 1;
}

/// Pixels have no more bits than bfloat16 keeps, which is not known of the cells of a table.
bool ModelOptions::rounds(const std::vector<Index>& shape) const {
  constexpr Index kFewestValuesThatPay = 256;
  if (!allows_rounding || precision == "float32") return false;
  return precision == "bfloat16" ||
         (shape.size() > 1 && Volume::of(shape).size() >= kFewestValuesThatPay);
}

bool ModelOptions::is_thread_safe() const {
  return !traits().uses_threads && (builtin_body(kind) != nullptr || kind == "tabular");
}

std::unique_ptr<Network> make_network(const ModelOptions& options, const std::vector<Index>& shape,
                                      Index outputs, bool sparse_rows) {
  const ModelKind& kind = find_model(options.kind);
  ModelSpec spec = options.spec(shape, outputs);
  spec.sparse_rows = sparse_rows;
  if (options.is_module()) {
    if (options.folds > 1) throw InputError("model.folds above 1 needs a built-in model");
    return module_factory(options.kind)(options, spec, false);
  }
  const auto make = [&] { return checked_network(kind.make(spec), kind, outputs); };
  if (options.folds == 1) return make();
  if (kind.traits.has_batch_statistics)
    throw InputError("model.folds above 1 needs a model without batch norm");
  if (sparse_rows) {
    if (!options.is_linear())
      throw InputError("model.folds above 1 needs dense rows, or a linear model");
    return make_cross_fitted([&] { return make_linear_by_columns(spec.input_size(), outputs); },
                             options.folds, 1, true);
  }
  return make_cross_fitted(make, options.folds, spec.input_size(), options.is_thread_safe());
}

std::unique_ptr<Network> make_body(const ModelOptions& options, const std::vector<Index>& shape) {
  const ModelKind& kind = find_model(options.kind);
  if (options.is_module())
    return module_factory(options.kind)(options, options.spec(shape, 0), true);
  if (!kind.make_body) {
    throw InputError(fmt::format(
        "the model {} gives no features, since it was registered without make_body", kind.name));
  }
  return checked_network(kind.make_body(options.spec(shape, 0)), kind, 0);
}

}  // namespace nestgrad
