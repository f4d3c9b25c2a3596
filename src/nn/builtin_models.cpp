#include "nn/builtin_models.h"

#include "nestgrad/core/error.h"
#include "nn/cpu/threaded.h"
#include "nn/dense.h"
#include "nn/layered.h"

namespace nestgrad {
namespace {

using Depth = ModelTraits::Depth;
/// Describes every layer of a model but the last, which is always dense.
using Body = Architecture (*)(const ModelSpec&);

Architecture linear_body(const ModelSpec& spec) {
  Architecture net(Volume::of(spec.input_shape));
  if (spec.needs_body && !spec.hidden.empty()) net.dense(spec.hidden.back());
  return net;
}

/// LeCun, Bottou, Bengio and Haffner (1998), with ReLUs and max pools.
Architecture lenet_body(const ModelSpec& spec) {
  Architecture net(Volume::of(spec.input_shape));
  net.pooled_convolution(6, 2).pooled_convolution(16, 0).dense(120).relu().dense(84).relu();
  return net;
}

/// Vinyals et al. (2016), with strides in place of pools, as Finn et al. (2017) have for Omniglot.
Architecture conv4_body(const ModelSpec& spec) {
  Architecture net(Volume::of(spec.input_shape));
  for (int block = 0; block < 4; ++block) net.convolution(64, 2).batch_norm().relu();
  return net;
}

/// The number of examples in one thread's pass through a convolutional model.
Index image_block_rows(const Architecture& net, const ModelSpec& spec) {
  constexpr Index kCachedImages = 32;  // The activations of so many fit in a core's own cache.
  return net.statistic_count() > 0 ? spec.norm_rows : kCachedImages;
}

std::unique_ptr<Network> make_layered(const Architecture& net, const ModelSpec& spec,
                                      Index block_rows) {
  if (net.layers().empty()) throw InputError("this model has one layer, so it learns no features");
  const auto make = spec.reference_kernels ? make_reference_layers : make_tuned_layers;
  std::vector<std::unique_ptr<Network>> copies(spec.threads);
  for (auto& copy : copies) copy = make(net, block_rows);
  return make_threaded(std::move(copies));
}

/// A fully connected model. It runs as a DenseNetwork, which takes several points in a pass and has
/// exact Hessian-vector products, unless the problem needs its body on its own.
ModelKind dense_model(std::string name, std::string summary, ModelTraits traits, Body body) {
  traits.has_curvature = true;
  const auto make = [body](const ModelSpec& spec) {
    if (spec.sparse_rows) return make_sparse_linear(spec.input_size(), spec.outputs);
    const Architecture net = body(spec).dense(spec.outputs);
    if (spec.needs_body) return make_layered(net, spec, Network::kBlockRows);
    std::vector<Index> widths{spec.input_size()};
    for (const LayerPlan& layer : net.layers()) widths.push_back(layer.out.size());
    return spec.reference_kernels ? make_reference_dense(widths) : make_tuned_dense(widths);
  };
  const auto make_body = [body](const ModelSpec& spec) {
    return make_layered(body(spec), spec, Network::kBlockRows);
  };
  return {std::move(name), std::move(summary), traits, make, make_body};
}

ModelKind convolutional_model(std::string name, std::string summary, ModelTraits traits,
                              Body body) {
  traits.depth = Depth::kDeep;
  traits.needs_images = traits.uses_threads = true;
  const auto make = [body](const ModelSpec& spec) {
    const Architecture net = body(spec).dense(spec.outputs);
    return make_layered(net, spec, image_block_rows(net, spec));
  };
  const auto make_body = [body](const ModelSpec& spec) {
    const Architecture net = body(spec);
    return make_layered(net, spec, image_block_rows(net, spec));
  };
  // Each activation needs room for its value, for its derivative and for the kernels' own use.
  const auto working_bytes = [body](const ModelSpec& spec) {
    const Architecture net = body(spec);
    return 3.0 * sizeof(float) * net.value_count() * image_block_rows(net, spec) * spec.threads;
  };
  return {std::move(name), std::move(summary), traits, make, make_body, working_bytes};
}

}  // namespace

Architecture mlp_body(const ModelSpec& spec) {
  Architecture net(Volume::of(spec.input_shape));
  for (const Index width : spec.hidden) net.dense(width).relu();
  return net;
}

/// He, Zhang, Ren and Sun (2016), in the form that they use for CIFAR-10.
Architecture resnet20_body(const ModelSpec& spec) {
  Architecture net(Volume::of(spec.input_shape));
  net.convolution(16).batch_norm().relu();
  for (const Index width : {16, 16, 16, 32, 32, 32, 64, 64, 64}) {
    net.residual([width](Architecture& branch) {
      branch.convolution(width, width / branch.output().channels).batch_norm().relu();
      branch.convolution(width).batch_norm();
    });
  }
  net.average_pool();
  return net;
}

std::deque<ModelKind> builtin_models() {
  return {
      dense_model("linear", "logistic or softmax regression",
                  {.depth = Depth::kLinear, .takes_sparse_rows = true, .smooth = true},
                  linear_body),
      dense_model("mlp", "fully connected ReLU layers, as wide as model.hidden says",
                  {.uses_hidden = true}, mlp_body),
      convolutional_model("lenet", "for images: two thin convolutions and two dense layers", {},
                          lenet_body),
      convolutional_model("conv4", "for images: four strided convolutions with batch norm",
                          {.has_batch_statistics = true}, conv4_body),
      convolutional_model("resnet20", "for images: nine residual blocks with batch norm",
                          {.has_batch_statistics = true}, resnet20_body),
  };
}

}  // namespace nestgrad
