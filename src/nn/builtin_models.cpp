#include "nn/builtin_models.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/shape.h"
#include "distributed/rank_placement.h"
#include "nestgrad/core/error.h"
#include "nn/cpu/threaded.h"
#include "nn/dense.h"
#include "nn/layered.h"

namespace nestgrad {
namespace {

void linear(Architecture& net, const ModelOptions& options) {
  if (options.needs_body && !options.hidden.empty()) net.dense(options.hidden.back());
}

void mlp(Architecture& net, const ModelOptions& options) {
  for (const Index width : options.hidden) net.dense(width).relu();
}

/// LeCun, Bottou, Bengio and Haffner (1998), with ReLUs and max pools.
void lenet(Architecture& net, const ModelOptions& /*options*/) {
  net.pooled_convolution(6, 2).pooled_convolution(16, 0).dense(120).relu().dense(84).relu();
}

/// Vinyals et al. (2016), with strides in place of pools, as Finn et al. (2017) have for Omniglot.
void conv4(Architecture& net, const ModelOptions& /*options*/) {
  for (int block = 0; block < 4; ++block) net.convolution(64, 2).batch_norm().relu();
}

/// He, Zhang, Ren and Sun (2016), in the form that they use for CIFAR-10.
void resnet20(Architecture& net, const ModelOptions& /*options*/) {
  net.convolution(16).batch_norm().relu();
  for (const Index width : {16, 16, 16, 32, 32, 32, 64, 64, 64}) {
    net.residual([width](Architecture& branch) {
      branch.convolution(width, width / branch.output().channels).batch_norm().relu();
      branch.convolution(width).batch_norm();
    });
  }
  net.average_pool();
}

ModelInfo find_model(const std::string& name) {
  for (const ModelInfo& model : all_models()) {
    if (model.name == name) return model;
  }
  throw InputError(fmt::format("this version of nestgrad has no model '{}'", name));
}

std::unique_ptr<Network> make_layered(const Architecture& net, const ModelOptions& options) {
  const auto make = options.kernels == "tuned" ? make_tuned_layers : make_reference_layers;
  std::vector<std::unique_ptr<Network>> copies(options.usable_threads());
  for (auto& copy : copies) copy = make(net, options.block_rows(net));
  return make_threaded(std::move(copies));
}

}  // namespace

std::vector<ModelInfo> all_models() {
  return {{"linear", "logistic or softmax regression", linear, false},
          {"mlp", "fully connected ReLU layers, as wide as model.hidden says", mlp, false},
          {"lenet", "for images: two thin convolutions and two dense layers", lenet},
          {"conv4", "for images: four strided convolutions with batch norm", conv4},
          {"resnet20", "for images: nine residual blocks with batch norm", resnet20}};
}

void ModelOptions::declare(Options& option) {
  std::vector<std::string> kinds;
  for (const ModelInfo& model : all_models()) kinds.push_back(model.name);
  option("model.kind", kind, kinds, "The model");
  option("model.hidden", hidden, {1, 1e6}, "The widths of an mlp's hidden layers");
  option("model.norm_rows", norm_rows, {2, kMostNormRows},
         "Batch norm takes its statistics over this many rows at a time, all on one rank");
  option("model.kernels", kernels, {"tuned", "reference"},
         "The fast kernels, or the slow ones in double precision that check them");
}

bool ModelOptions::convolutional() const { return find_model(kind).convolutional; }

Index ModelOptions::usable_threads() const {
  if (threads == 1 || !convolutional()) return 1;
  return std::clamp<Index>(std::ssize(thread_cores()), 1, threads);
}

Index ModelOptions::block_rows(const Architecture& net) const {
  constexpr Index kCachedImages = 32;  // Whose values fit a core's own cache.
  if (net.statistic_count() > 0) return norm_rows;
  return convolutional() ? kCachedImages : Network::kBlockRows;
}

Architecture body_of(const ModelOptions& options, const std::vector<Index>& shape) {
  const ModelInfo model = find_model(options.kind);
  if (model.convolutional && shape.size() == 1) {
    throw InputError(
        fmt::format("{} takes images, but these rows are flat; if their {} features are pixels, "
                    "give data.shape = [height, width] or [height, width, channels]",
                    model.name, shape[0]));
  }
  Architecture net(Volume::of(shape));
  model.add_body(net, options);
  return net;
}

std::unique_ptr<Network> make_network(const ModelOptions& options, const std::vector<Index>& shape,
                                      Index outputs) {
  if (options.convolutional() || options.needs_body) {
    return make_layered(body_of(options, shape).dense(outputs), options);
  }
  std::vector<Index> widths{size_of(shape)};
  if (options.kind == "mlp")
    widths.insert(widths.end(), options.hidden.begin(), options.hidden.end());
  widths.push_back(outputs);
  return options.kernels == "tuned" ? make_tuned_dense(widths) : make_reference_dense(widths);
}

std::unique_ptr<Network> make_body(const ModelOptions& options, const std::vector<Index>& shape) {
  const Architecture body = body_of(options, shape);
  if (body.layers().empty()) throw InputError("this model has one layer, so it learns no features");
  return make_layered(body, options);
}

}  // namespace nestgrad
