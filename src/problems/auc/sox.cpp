//   draw B, with as many positives as negatives;   all ranks learn the scores s of B
//   for each positive i in B:   u_i = (1 - beta) u_i + beta g_i(w; B)
//   w+ = w - eta_x (mean over those i of grad f(u_i) . grad g_i(w; B) + weight_decay w)
#include "problems/auc/sox.h"

#include <algorithm>
#include <cmath>

#include "math/wide.h"
#include "model/gather.h"

namespace nestgrad {
namespace {

class Sox final : public Solver<float> {
 public:
  Sox(Classifier& classifier, const Examples& examples,
      const std::vector<std::vector<Index>>& sides, const RateObjective& objective,
      const SoxOptions& options, std::function<void(View<float>)> start)
      : classifier_(classifier),
        examples_(examples),
        positives_(sides[1]),
        objective_(objective),
        options_(options),
        start_(std::move(start)),
        rows_("B", drawn_from(*examples.data, Population::balanced(sides)), options.batch,
              classifier.chunk()) {
    std::ranges::sort(positives_);
  }

  void start(StepContext& s) override {
    descent_.reset();
    u_.setConstant(kUnseen);
    s.apply_update({{"x", x_}}, [&] { start_(x_); });
  }

  void step(StepContext& s) override {
    s.all_reduce_mean(scores_, [&] {
      const Batch own = s.draw(rows_);
      s.counts.oracle_calls += own.slots;
      classifier_.for_each_output(*examples_.data, own, x_.data(), [&](Index i, ConstMatrix logit) {
        scores_[0][own.first_slot + i] = logit[0][0];
      });
    });
    const Rows all = s.all_rows(rows_);
    s.apply_update({{"u", u_}, {"the scores' derivatives", derivatives_}},
                   [&] { track_rates(all, static_cast<float>(options_.beta(s.t))); });

    const Index samples = s.counts.samples;
    s.all_reduce_mean(gradient_, [&] {
      const Batch own = s.draw(rows_);
      s.counts.oracle_calls += own.slots;
      classifier_.add_custom_gradient(
          *examples_.data, own, x_.data(), gradient_[0],
          [&](Index i, float /*logit*/) { return derivatives_[own.first_slot + i]; });
    });
    s.counts.samples = samples;  // The second draw repeats the first.
    s.apply_update({{"x", x_}}, [&] {
      wide(gradient_[0]) += static_cast<float>(objective_.weight_decay) * x_;
      descent_.move(s.t, options_.eta_x(s.t), gradient_[0], x_);
    });
  }

  bool keeps_vectors_on_device() const override { return true; }

  void state(StateList& list) override {
    list("x", x_);
    list("u", u_);
    descent_.state(list);
  }

  Answer<float> answer() const override { return {x_}; }

 private:
  /// The estimate of a row that has not been drawn yet. Its first minibatch replaces it whole.
  static constexpr float kUnseen = -1;

  /// Updates the estimates of the minibatch's positives, and sets the objective's derivative in the
  /// score of each slot.
  void track_rates(Rows rows, float beta) {
    for (Index j = 0; j < options_.batch; ++j) {
      is_positive_[j] = static_cast<float>(examples_.labels[rows[j]]);
    }
    const float positives = is_positive_.sum();
    const float negatives = static_cast<float>(options_.batch) - positives;
    derivatives_.setZero();
    for (Index i = 0; i < options_.batch; ++i) {
      if (is_positive_[i] == 0) continue;
      above_ = 1 / (1 + (scores_[0][i] - scores_[0].array()).min(60).exp());
      const RateObjective::Rates fresh{(above_ * is_positive_).sum() / positives,
                                       (above_ * (1 - is_positive_)).sum() / negatives};
      float* u = &u_[2 * (std::ranges::lower_bound(positives_, rows[i]) - positives_.begin())];
      const float share = u[0] == kUnseen ? 1 : beta;
      u[0] = (1 - share) * u[0] + share * fresh.positive;
      u[1] = (1 - share) * u[1] + share * fresh.negative;

      const RateObjective::Rates slopes = objective_.slopes({u[0], u[1]});
      above_ *= (1 - above_) / positives *
                (slopes.positive / positives * is_positive_ +
                 slopes.negative / negatives * (1 - is_positive_));
      derivatives_.array() += above_;
      derivatives_[i] -= above_.sum();
    }
  }

  Classifier& classifier_;
  const Examples& examples_;
  std::vector<Index> positives_;
  const RateObjective objective_;
  const SoxOptions options_;
  const std::function<void(View<float>)> start_;
  Sampler rows_;
  Sums<float> scores_{options_.batch};
  Sums<float> gradient_{classifier_.parameter_count()};
  Vector<float> x_ = Vector<float>::Zero(classifier_.parameter_count());
  /// The two estimated rates of each positive row in turn.
  Vector<float> u_ = Vector<float>::Zero(2 * std::ssize(positives_));
  Vector<float> derivatives_ = Vector<float>::Zero(options_.batch);
  Eigen::ArrayXf is_positive_ = Eigen::ArrayXf::Zero(options_.batch);
  Eigen::ArrayXf above_ = is_positive_;
  Descent<float> descent_{options_.scaling, Set::free(x_.size())};
};

}  // namespace

RateObjective::Rates RateObjective::slopes(Rates rates) const {
  if (metric.kind == RankingMetric::Kind::kPartialAuc) {
    const double level = std::tanh(rates.negative / metric.max_fpr);
    return {0, static_cast<float>((1 - level * level) / metric.max_fpr)};
  }
  const double found = positives * rates.positive, mistaken = negatives * rates.negative;
  const double squared = std::pow(found + mistaken, 2);
  return {static_cast<float>(-positives * mistaken / squared),
          static_cast<float>(negatives * found / squared)};
}

void SoxOptions::declare(Options& option) {
  std::string kind = "sox";
  option("solver.kind", kind, {kind}, "The method", "the solver of this objective");
  option("solver.eta_x", eta_x, kPositive, "The step size of x");
  declare_scaling(option, "solver", scaling);
  option("solver.beta", beta, kWeight, "The weight of the new batch in a row's rates; 1 is plain");
  option("solver.batch", batch, {2, 1e5}, "Rows for the gradient (B), over all ranks");
  declare_output(option, output);
}

std::unique_ptr<Solver<float>> make_sox(Classifier& classifier, const Examples& examples,
                                        const std::vector<std::vector<Index>>& sides,
                                        const RateObjective& objective, const SoxOptions& options,
                                        std::function<void(View<float>)> start) {
  return with_output<float>(
      std::make_unique<Sox>(classifier, examples, sides, objective, options, std::move(start)),
      options.output);
}

}  // namespace nestgrad
