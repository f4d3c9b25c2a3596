// The objective "gradients". The main phase measures each source's gradient and the target's at the
// starting model, from which `match_gradients` finds the weights.

#include "problems/mixture/gradient_matching.h"
#include "problems/mixture/gradient_sketches.h"
#include "problems/mixture/source_weighting.h"

namespace nestgrad {
namespace {

class GradientWeighting final : public SourceWeighting {
 public:
  explicit GradientWeighting(MixtureSetup& setup) : setup_(setup) {}

  Index usual_steps() const override {
    return std::llround(GradientSketches::kReplicates * (setup_.module.is_large() ? 1 : 2) /
                        share_of_usual_batch(setup_.config, usual_batch()));
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("solver.batch", usual_batch());
  }

  std::shared_ptr<Method> make_method() override {
    std::vector<std::vector<Index>> sets = setup_.strata;
    sets.push_back(row_numbers(setup_.data.validation.rows));
    sketches_ = std::make_shared<GradientSketches>(GradientSketches::Setup{
        .parameters = setup_.classifier.parameter_count(),
        .initialize = [this](View<float> x) { probe_statistics_ = setup_.start_model(x); },
        .gradient =
            [this](Index set, const InputBatch& rows, float weight, const float* x,
                   View<float> sum) {
              setup_.add_gradient(set < setup_.source_count() ? setup_.sources : setup_.target,
                                  rows.with({.fixed = probe_statistics_.data()}), weight, x, sum);
            },
        .sets = std::move(sets),
        .batch = setup_.config.batch,
        .key = setup_.run.key("sketches")});
    return sketches_;
  }

  SourceWeights weigh() override {
    const MatchedWeights found =
        match_gradients(sketches_->sketches(), setup_.source_count(), setup_.config.equal_share,
                        setup_.run.key("resampling"));
    return {found.named(setup_.names())};
  }

 private:
  Index usual_batch() const { return !setup_.is_text() ? 32 : setup_.module.is_large() ? 4 : 16; }

  MixtureSetup& setup_;
  std::vector<float> probe_statistics_;
  std::shared_ptr<GradientSketches> sketches_;
};

}  // namespace

std::unique_ptr<SourceWeighting> make_gradient_weighting(MixtureSetup& setup) {
  return std::make_unique<GradientWeighting>(setup);
}

}  // namespace nestgrad
