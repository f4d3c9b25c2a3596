// The objectives "mixed" and "per-source". The main phase solves MixtureProblem, whose x holds the
// weights.

#include <algorithm>

#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/losses.h"
#include "problems/mixture/source_weighting.h"

namespace nestgrad {
namespace {

class AdversaryWeighting final : public SourceWeighting {
 public:
  explicit AdversaryWeighting(MixtureSetup& setup) : setup_(setup), config_(setup.config) {
    if (!config_.linear_adversary) return;
    if (setup.data.schema.external_shape) {
      throw InputError(
          "a linear adversary cannot see rows that only the module reads; set "
          "problem.linear_adversary = false");
    }
    linear_.emplace(Classifier::linear(setup.data.schema, setup.classifier.outputs()));
  }

  Index usual_steps() const override { return std::llround(3000 / batch_share()); }

  void choose_defaults(Settings& settings) override {
    const Vector<double> sizes = setup_.sizes();
    // The spread follows the harmonic mean of the sources' sizes. With the plain mean, one huge
    // source would make the penalty on the small ones too large.
    settings.choose("problem.spread", rounded(0.02 / sizes.cwiseMax(30).cwiseInverse().mean()));
    settings.choose("problem.linear_adversary", config_.linear_adversary);
    const double step =
        StableStepSize(model(), setup_.sources, setup_.data.train.rows, setup_.run.key("model"))(
            config_.sgd.batch, settings.number("sgd.weight_decay"));
    settings.choose("problem.radius", rounded(radius_for(step)));

    // The step of x is limited by the curvature of h, which is 2 C / m_j and so is largest for the
    // smallest source.
    const double curvature = 2 * settings.number("problem.spread") / sizes.minCoeff();
    const double share = batch_share();
    settings.choose("solver.batch", usual_batch());
    settings.choose("solver.eta_x", rounded(share * std::min(0.03, 0.5 / curvature)));
    settings.choose("solver.eta_y", rounded(share * 0.05 * step));
    settings.choose("solver.beta", rounded(share * 0.1));
    settings.choose("solver.output", "average");
    if (share < 1)
      settings.choose("run.metrics_every", static_cast<Index>(std::llround(100 / share)));
  }

  std::shared_ptr<Method> make_method() override {
    solver_ = config_.make_solver(problem_.emplace(model(), setup_.sources, setup_.target,
                                                   config_.adversary, setup_.run.key("model")));
    return solver_;
  }

  SourceWeights weigh() override {
    const Answer<float> answer = solver_->answer();
    const bool mixed = config_.adversary.objective == MixtureOptions::Objective::kMixed;
    const double gap = mixed ? std::abs(answer.x.dot(answer.z)) : answer.x.dot(answer.z.cwiseAbs());
    return {.weights = {setup_.names(), answer.x.cast<double>()},
            .metrics = {{"loss_gap", gap}},
            .notes = {"These weights have no intervals, and may change much with another sample of "
                      "the target; problem.objective = \"discriminator\" gives intervals."}};
  }

  Metrics losses(LossSample sample) override {
    return objective_values(*problem_, *solver_, sample);
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!linear_ && !setup_.model.traits().smooth) return std::nullopt;
    return nestgrad::check_derivatives(*problem_);
  }

  Vector<float> adversary() const override { return solver_->answer().y; }

 private:
  Classifier& model() { return linear_ ? *linear_ : setup_.classifier; }

  /// It is a multiple of the number of sources, so that it has equally many rows of each.
  Index usual_batch() const {
    const Index count = setup_.source_count();
    return count * std::max<Index>(4, (256 + count - 1) / count);
  }
  /// The usual steps suit any batch down to a tenth of the usual one. With fewer rows, their noise
  /// would flatten the weights.
  double batch_share() const {
    const double share = share_of_usual_batch(config_, usual_batch());
    return share < 0.1 ? share : 1;
  }

  /// Returns the default radius of the adversary's ball, given its stable step. The ball is small,
  /// because in a wider one the adversary fits the noise of the few target rows. The layers of an
  /// mlp share the length equally. Any other nonlinear model gets the length of its initial
  /// parameters, because a deep network passes no signal with less.
  double radius_for(double step) const {
    const ModelConfig& model = setup_.model;
    const bool linear = linear_ || model.is_linear();
    if (!linear && (model.is_deep() || !model.traits().uses_hidden)) {
      Vector<float> start(setup_.classifier.parameter_count());
      setup_.classifier.initialize(start, setup_.run.key("model"));
      return start.norm();
    }
    const double layers = linear ? 1 : 1 + static_cast<double>(model.options.hidden.size());
    return std::sqrt(layers) * std::pow(0.2 * std::sqrt(step), 1 / layers);
  }

  MixtureSetup& setup_;
  const MixtureConfig& config_;
  /// The linear adversary, if problem.linear_adversary is set. Otherwise the final model's
  /// classifier is the adversary too.
  std::optional<Classifier> linear_;
  std::optional<MixtureProblem> problem_;
  std::shared_ptr<Solver<float>> solver_;
};

}  // namespace

std::unique_ptr<SourceWeighting> make_adversary_weighting(MixtureSetup& setup) {
  return std::make_unique<AdversaryWeighting>(setup);
}

}  // namespace nestgrad
