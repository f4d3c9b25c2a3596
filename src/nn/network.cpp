#include "nn/network.h"

#include "core/shape.h"
#include "nn/dense.h"

namespace nestgrad {

std::vector<ModelInfo> all_models() {
  return {{"linear", "logistic or softmax regression"},
          {"mlp", "fully connected ReLU layers, as wide as model.hidden says"}};
}

void ModelOptions::declare(Options& option) {
  std::vector<std::string> kinds;
  for (const ModelInfo& model : all_models()) kinds.push_back(model.name);
  option("model.kind", kind, kinds, "The model");
  option("model.hidden", hidden, {1, 1e6}, "The widths of an mlp's hidden layers");
  option("model.kernels", kernels, {"tuned", "reference"},
         "The fast kernels, or the slow ones in double precision that check them");
}

std::unique_ptr<Network> make_network(const ModelOptions& options,
                                      const std::vector<Index>& input_shape, Index outputs) {
  std::vector<Index> widths{size_of(input_shape)};
  if (options.kind == "mlp")
    widths.insert(widths.end(), options.hidden.begin(), options.hidden.end());
  widths.push_back(outputs);
  return options.kernels == "tuned" ? make_tuned_dense(widths) : make_reference_dense(widths);
}

}  // namespace nestgrad
