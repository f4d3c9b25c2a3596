#pragma once

#include <deque>
#include <string>

#include "nestgrad/nn/registry.h"

namespace nestgrad {

/// The built-in models, followed by the registered ones. References to them stay valid.
const std::deque<ModelKind>& all_models();

/// Throws an InputError if no model has this name. For a module it returns the family.
const ModelKind& find_model(const std::string& name);

}  // namespace nestgrad
