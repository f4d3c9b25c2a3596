// The models that PyTorch runs: the kinds "torch:...", "timm:..." and "hf:...". They are called
// modules. The Python package provides them, and any other program refuses them.
#pragma once

#include <string_view>

#include "nn/registry.h"

namespace nestgrad {

struct ModelOptions;

/// Makes a module's network, or with `only_body` that network without its last layer.
using ModuleFactory =
    std::function<std::unique_ptr<Network>(const ModelOptions&, const ModelSpec&, bool only_body)>;

void set_module_factory(ModuleFactory factory);
/// Throws an InputError that says how to get modules, if this program has none.
const ModuleFactory& module_factory(const std::string& kind);

/// The three prefixes as models without a factory, whose names show what follows the prefix.
const std::vector<ModelKind>& module_families();
/// Returns the family of a module's kind, or null for any other kind.
const ModelKind* module_family(std::string_view kind);

}  // namespace nestgrad
