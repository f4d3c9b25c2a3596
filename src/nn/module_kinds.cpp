#include "nn/module_kinds.h"

#include <fmt/core.h>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

ModuleFactory& installed_factory() {
  static ModuleFactory factory;
  return factory;
}

ModelKind family(const char* name, const char* summary, bool needs_images) {
  return {name,
          summary,
          {.depth = ModelTraits::Depth::kDeep, .needs_images = needs_images, .uses_threads = true},
          {}};
}

}  // namespace

void set_module_factory(ModuleFactory factory) { installed_factory() = std::move(factory); }

const ModuleFactory& module_factory(const std::string& kind) {
  if (installed_factory()) return installed_factory();
  throw InputError(fmt::format(
      "the model {} needs PyTorch, which this program lacks; `pip install \"nestgrad[torch]\"`, or "
      "`pip install \".[torch]\"` in the source, installs a nestgrad command that has it",
      quote(kind)));
}

const std::vector<ModelKind>& module_families() {
  static const std::vector<ModelKind> families{
      family("torch:FILE:NAME", "the PyTorch module that NAME(input_shape, outputs) returns",
             false),
      family("timm:NAME", "a pretrained network of timm, trained further", true),
      family("hf:NAME", "a pretrained network of Transformers, trained further", true)};
  return families;
}

const ModelKind* module_family(std::string_view kind) {
  for (const ModelKind& model : module_families()) {
    if (kind.starts_with(model.name.substr(0, model.name.find(':') + 1))) return &model;
  }
  return nullptr;
}

}  // namespace nestgrad
