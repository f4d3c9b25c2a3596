#pragma once

#include <deque>

#include "nestgrad/nn/registry.h"
#include "nn/architecture.h"

namespace nestgrad {

/// The models with which the registry starts.
std::deque<ModelKind> builtin_models();

/// The layers below the last, of the models that the benchmarks also take apart.
Architecture mlp_body(const ModelSpec& spec);
Architecture resnet20_body(const ModelSpec& spec);

}  // namespace nestgrad
