#pragma once

#include "data/external_rows.h"
#include "model/module_defaults.h"
#include "problems/mixture/mixture_config.h"

namespace nestgrad {

/// What all parts of one `mixture` experiment share. The final model is a classifier, or a language
/// model whose one output is a row's mean loss for a token.
struct MixtureSetup {
  /// Throws an InputError if the target has no rows.
  MixtureSetup(const MixtureConfig& config, const Data& data, const RunOptions& run,
               const Notify& notify);

  bool is_text() const { return data.train.external && data.train.external->description.is_text; }
  const std::vector<std::string>& names() const { return data.train.groups.names; }
  Index source_count() const { return std::ssize(names()); }
  /// Returns the names of some sources, for a message.
  std::string quoted(const std::vector<Index>& chosen) const;
  /// Returns the number of rows of each source.
  Vector<double> sizes() const;
  /// Writes the final model's initial parameters, and returns the statistics of its batch norm on
  /// all sources. With a source's own statistics, batch norm would hide how that source differs.
  std::vector<float> start_model(View<float> x);
  /// Adds `weight` times the gradient of the final model's loss on some rows.
  void add_gradient(const Examples& examples, const InputBatch& rows, float weight, const float* x,
                    View<float> sum);

  const MixtureConfig& config;
  const Data& data;
  const RunOptions& run;
  const Examples sources;
  const Examples target;
  /// The training rows of each source.
  const std::vector<std::vector<Index>> strata;
  const ModelConfig model;
  Classifier classifier;
  const ModuleDefaults module{classifier, data.train.rows};
};

}  // namespace nestgrad
