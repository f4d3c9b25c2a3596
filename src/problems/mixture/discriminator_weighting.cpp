// The objective "discriminator". The main phase trains the Discriminator on the sources, and
// SourceMatching then finds the weights from its scores.

#include <fmt/core.h>

#include "model/cross_fitting.h"
#include "nestgrad/core/error.h"
#include "problems/mixture/discriminator.h"
#include "problems/mixture/label_shift.h"
#include "problems/mixture/source_matching.h"
#include "problems/mixture/source_weighting.h"

namespace nestgrad {
namespace {

const Data& with_visible_rows(const Data& data) {
  if (!data.schema.external_shape) return data;
  throw InputError(
      "the discriminator cannot see rows that only the module reads; set problem.objective = "
      "\"gradients\"");
}

std::vector<Index> with_standing(const SourceMatch& match, SourceMatch::Standing standing) {
  std::vector<Index> sources = row_numbers(std::ssize(match.standings));
  std::erase_if(sources, [&](Index j) { return match.standings[j] != standing; });
  return sources;
}

class DiscriminatorWeighting final : public SourceWeighting {
 public:
  explicit DiscriminatorWeighting(MixtureSetup& setup)
      : setup_(setup),
        discriminator_(setup.model.options, with_visible_rows(setup.data), setup.run) {}

  Index usual_steps() const override {
    const bool has_ngrams = setup_.data.schema.content.method == Content::Method::kNgrams;
    const Index steps =
        has_ngrams ? 150 : std::clamp<Index>(setup_.data.train.rows / 50, 300, 2000);
    return std::llround(static_cast<double>(steps) / batch_share());
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("solver.batch", usual_.batch);
    // A linear model cannot fit other parts of the population without fitting the target's worse.
    settings.choose("problem.pooled_share", setup_.model.is_linear() ? 0.25 : 0.5);
    settings.choose("run.metrics_every", (usual_steps() + 1) / 2);
  }

  std::shared_ptr<Method> make_method() override {
    const SgdOptions options{.rate = usual_.rate.value * std::sqrt(batch_share()),
                             .batch = setup_.config.batch,
                             .scaling = usual_.scaling};
    const std::shared_ptr<Solver<float>> sgd = make_sgd(
        discriminator_.objective(cross_fitted_decay(discriminator_.options(), setup_.data)),
        options);
    // Sharded rows would have to be read again for each score, and are too many to be memorized.
    if (setup_.data.train.stored().shard) {
      training_.emplace(Training{sgd, sgd->answer().x});
    } else {
      const auto best = std::make_shared<EarlyStopping>(sgd, sgd->answer().x,
                                                        discriminator_.held_out_score(), false);
      training_.emplace(Training{best, best->best()});
    }
    return training_->method;
  }

  SourceWeights weigh() override {
    const float* parameters = training_->model.data();
    SourceMatching matching(setup_.sizes());
    for (Index j = 0; j < setup_.source_count(); ++j)
      matching.add_source(discriminator_.score_source(j, parameters));
    const ScoredRows target = discriminator_.score_target(parameters);
    const SourceMatch match =
        matching.match(target, setup_.config.pooled_share, setup_.run.key("resampling"));
    const Vector<double> class_factors =
        match.all_mislead
            ? Vector<double>()
            : label_shift(discriminator_.chances_on_target(parameters, match.weights.values),
                          target.labels);
    return {.weights = match.weights.named(setup_.names()),
            .uninformative = with_standing(match, SourceMatch::Standing::kUninformative),
            .misleading = with_standing(match, SourceMatch::Standing::kMisleading),
            .class_factors = class_factors,
            .metrics = {{"loss_gap", match.loss_gap}},
            .warnings = warnings(match),
            .is_usable = !match.all_mislead &&
                         std::ranges::count(match.standings, SourceMatch::Standing::kSound) > 0,
            .notes = notes(match)};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!discriminator_.options().traits().smooth) return std::nullopt;
    return discriminator_.check_derivatives();
  }

 private:
  std::string warnings(const SourceMatch& match) const {
    if (match.all_mislead) {
      return " But a model of any source does worse on the target than guessing, so do not rely on "
             "any mixture of them; check that the labels mean the same in both files.";
    }
    const std::vector<Index> unproven = with_standing(match, SourceMatch::Standing::kUnproven);
    if (unproven.empty()) return "";
    return fmt::format(
        " The rows of {} do not show whether their labels are any better than random.",
        std::ssize(unproven) == setup_.source_count() ? "the sources" : setup_.quoted(unproven));
  }

  std::vector<std::string> notes(const SourceMatch& match) const {
    if (match.sources_differ || (match.weights.values.array() > 0).count() == 1) return {};
    return {
        "The sources that get weight cannot be told apart, so their weights follow their sizes."};
  }

  double batch_share() const { return share_of_usual_batch(setup_.config, usual_.batch); }

  MixtureSetup& setup_;
  Discriminator discriminator_;
  const SgdOptions usual_ = cross_fitted_sgd(discriminator_.options(), setup_.data);
  std::optional<Training> training_;
};

}  // namespace

std::unique_ptr<SourceWeighting> make_discriminator_weighting(MixtureSetup& setup) {
  return std::make_unique<DiscriminatorWeighting>(setup);
}

}  // namespace nestgrad
