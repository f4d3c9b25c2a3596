#include "nn/registry.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "nestgrad/core/error.h"
#include "nn/builtin_models.h"
#include "nn/model_options.h"

namespace nestgrad::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A network that has sizes, and is never run.
class Unused final : public Network {
 public:
  using Network::Network;

  void initialize(std::span<float> parameters, const RandomKey& /*key*/) const override {
    parameters[0] = 0;
  }
  void forward(ConstMatrix /*inputs*/, Points /*points*/,
               const Normalization& /*normalization*/) override {}
  Matrix outputs(Index /*point*/) override { return {}; }
  void backward(float* /*gradient*/) override {}
};

ModelKind kind_with_sizes(const std::string& name, const Network::Sizes& sizes) {
  return {name, "", {}, [=](const ModelSpec&) { return std::make_unique<Unused>(sizes); }};
}

TEST(Registry, RefusesANameThatIsTakenOrMalformedAndAMissingFactory) {
  const std::size_t before = all_models().size();
  for (const char* name : {"mlp", "auto", "", "two words", "$(name)"}) {
    EXPECT_THROW(register_model(kind_with_sizes(name, {1, 1})), Error) << name;
  }
  EXPECT_THROW(register_model({"no_factory", "", {}, {}}), Error);
  EXPECT_EQ(all_models().size(), before);
}

TEST(Registry, RefusesANetworkThatIsNotWhatWasAskedFor) {
  register_model(kind_with_sizes("three_outputs", {.parameters = 1, .outputs = 3}));
  EXPECT_EQ(make_network({"three_outputs"}, {4}, 3)->sizes().outputs, 3);
  EXPECT_THAT([] { make_network({"three_outputs"}, {4}, 2); },
              ThrowsMessage<Error>(HasSubstr("three_outputs")));
  EXPECT_THROW(make_body({"three_outputs"}, {4}), InputError);

  register_model(kind_with_sizes("hidden_norm", {.parameters = 1, .outputs = 2, .statistics = 2}));
  EXPECT_THAT([] { make_network({"hidden_norm"}, {4}, 2); },
              ThrowsMessage<Error>(HasSubstr("has_batch_statistics")));

  register_model(kind_with_sizes("no_parameters", {.outputs = 2}));
  EXPECT_THROW(make_network({"no_parameters"}, {4}, 2), Error);
}

TEST(Registry, TheTraitsOfEachBuiltInModelAreTrueOfItsNetwork) {
  for (const ModelKind& kind : builtin_models()) {
    const std::string& name = kind.name;
    const ModelTraits& traits = kind.traits;
    const std::vector<Index> image{12, 12, 3};
    const std::vector<ColumnSpec> columns(432, {.categories = 2});
    const auto network = make_network({.kind = name, .hidden = {5}, .columns = columns}, image, 2);
    EXPECT_EQ(dynamic_cast<SecondOrderNetwork*>(network.get()) != nullptr, traits.has_curvature)
        << name;
    const Index wider = make_network({.kind = name, .hidden = {6}, .columns = columns}, image, 2)
                            ->sizes()
                            .parameters;
    EXPECT_EQ(wider != network->sizes().parameters, traits.uses_hidden) << name;
    if (traits.needs_images) {
      EXPECT_THROW(make_network({name}, {432}, 2), InputError) << name;
    }
  }
}

/// Without a ReLU the layers compose to an affine map, so f(x) + f(-x) = 2 f(0).
TEST(Registry, AModelOfLayersHasNoReluThatItDidNotAskFor) {
  const ModelKind kind = model_of_layers("bottleneck", "", {}, [](const ModelSpec& spec) {
    return Architecture(Volume::of(spec.input_shape)).dense(8).dense(4);
  });
  EXPECT_FALSE(kind.traits.has_curvature);
  const auto network = kind.make({.input_shape = {2}, .outputs = 1});
  std::vector<float> point(network->sizes().parameters);
  network->initialize(point, {});
  const std::array<float, 6> inputs{1, 2, -1, -2, 0, 0};
  network->forward({inputs.data(), 3, 2}, std::array<const float*, 1>{point.data()}, {});
  const float* outputs = network->outputs(0)[0];
  EXPECT_GT(std::abs(outputs[0] - outputs[2]), 1e-2);
  EXPECT_NEAR(outputs[0] + outputs[1], 2 * outputs[2], 1e-5);
}

}  // namespace
}  // namespace nestgrad::testing
