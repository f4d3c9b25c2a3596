#include "nn/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/shape.h"
#include "base/text.h"
#include "nestgrad/core/error.h"
#include "nn/builtin_models.h"
#include "nn/module_kinds.h"

namespace nestgrad {
namespace {

std::deque<ModelKind>& registered_models() {
  static std::deque<ModelKind> models = builtin_models();
  return models;
}

/// A name goes into TOML files and the shell's completion script as it is.
bool is_plain_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  });
}

}  // namespace

Index ModelSpec::input_size() const { return size_of(input_shape); }

void register_model(ModelKind kind) {
  const auto refuse = [&](const char* reason) {
    throw Error(Status::kFailed,
                fmt::format("cannot register the model {}: {}", quote(kind.name), reason));
  };
  if (!is_plain_name(kind.name)) refuse("a name has only letters, digits, - and _");
  if (kind.name == "auto" || std::ranges::count(all_models(), kind.name, &ModelKind::name) > 0) {
    refuse("the name is taken");
  }
  if (!kind.make) refuse("it has no factory");
  registered_models().push_back(std::move(kind));
}

const std::deque<ModelKind>& all_models() { return registered_models(); }

const ModelKind& find_model(const std::string& name) {
  if (const ModelKind* family = module_family(name)) {
    module_factory(name);
    return *family;
  }
  const auto found = std::ranges::find(all_models(), name, &ModelKind::name);
  if (found != all_models().end()) return *found;
  throw InputError(
      fmt::format("this program has no model {}; use the program that registered it, or a newer "
                  "version of nestgrad",
                  quote(name)));
}

}  // namespace nestgrad
