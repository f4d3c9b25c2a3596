#include "nestgrad/problem/derivative_check.h"

#include <gmock/gmock.h>

#include "data/quantiles.h"
#include "problems/auc/auc_problem.h"
#include "problems/discrepancy/discrepancy_problem.h"
#include "problems/hyperclean/hyperclean_problem.h"
#include "problems/hyperrep/hyperrep_problem.h"
#include "problems/maml/few_shot_problem.h"
#include "problems/maml/maml_problem.h"
#include "problems/mixture/mixture_problem.h"
#include "problems/portfolio/portfolio_problem.h"
#include "support/blobs.h"
#include "support/golden.h"

namespace nestgrad::testing {
namespace {

template <class Problem>
void expect_right_derivatives(Problem& problem) {
  const DerivativeReport report = check_derivatives(problem);
  EXPECT_TRUE(report.passed()) << report.text();
  EXPECT_THAT(report.unchecked, ::testing::IsEmpty());
}

TEST(DerivativeCheck, PassesTheGoldenProblems) {
  expect_right_derivatives(*golden_bilevel());
  for (const char* form : {"primal", "dual", "both"})
    expect_right_derivatives(*golden_compositional(form));
}

/// Here g = |y|^2 / 2, and one coordinate of its gradient is slightly wrong.
class WrongGradient final : public BilevelProblem<double> {
 public:
  WrongGradient() : BilevelProblem({Set::free(1), 5, 4, 4}) {}

  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    if (!sum.wants_y()) return;
    sum.y += at.weight * batch.size() * at.y;
    sum.y[3] += at.weight * batch.size() * 1e-4;
  }
  void upper(const Batch& /*batch*/, const Point<double>& /*at*/,
             Gradient<double> /*sum*/) override {}
  std::optional<double> lower_value(const Batch& batch, ConstView<double> /*x*/,
                                    ConstView<double> y) override {
    return batch.size() * y.squaredNorm() / 2;
  }
};

TEST(DerivativeCheck, NamesTheMethodAndTheWorstCoordinate) {
  WrongGradient problem;
  const DerivativeReport report = check_derivatives(problem);
  EXPECT_FALSE(report.passed());
  const auto failed = std::ranges::find(report.comparisons, false, &DerivativeComparison::passed);
  ASSERT_NE(failed, report.comparisons.end());
  EXPECT_EQ(failed->method, "lower");
  EXPECT_EQ(failed->variable, "y");
  EXPECT_EQ(failed->coordinate, 3);
  EXPECT_THAT(report.text(), ::testing::ContainsRegex("lower.* 3 "));
  EXPECT_THAT(report.unchecked, ::testing::ElementsAre("upper"));
}

const std::vector<ModelOptions> kModels{{"linear"}, {"mlp", {6, 5}}, {"tabular", {6, 5}}};

/// Gives the schema the quantiles that the model tabular needs, and that the others ignore.
Data with_quantiles(Data data) {
  fit_quantiles(data.train, data.schema);
  return data;
}

TEST(DerivativeCheck, PassesHyperclean) {
  const Data data = with_quantiles(make_blobs(12, 5, 3));
  for (const ModelOptions& model : kModels) {
    Classifier classifier(model, data.schema, 3);
    const Examples noisy{&data.train, data.train.labels.codes};
    const Examples trusted{
        &data.validation, {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1}, {0.3F, -0.3F, Examples::kExcluded}};
    const auto start = [&](View<float> /*x*/, View<float> y) { classifier.initialize(y, {}); };
    HypercleanProblem problem(classifier, noisy, trusted, 0.1, 0, start);
    expect_right_derivatives(problem);
    HypercleanProblem doubtful(classifier, noisy, noisy, 0.1, 0.5, start);
    expect_right_derivatives(doubtful);
  }
}

TEST(DerivativeCheck, PassesHyperrep) {
  const Data data = make_image_blobs(12, 5, 3);
  for (const char* kind : {"linear", "mlp", "lenet", "conv4"}) {
    SCOPED_TRACE(kind);
    const ModelOptions model{.kind = kind, .hidden = {6}, .needs_body = true};
    Model body(make_body(model, data.schema.shape), data.schema, {1, true});
    const Examples lower{&data.train, data.train.labels.codes};
    const Examples upper{&data.validation, data.validation.labels.codes};
    HyperrepProblem problem(body, lower, upper, 3, {0.1, 0.01}, {});
    expect_right_derivatives(problem);
  }
}

TEST(DerivativeCheck, PassesFewShotMamlWithTheFullPullback) {
  Data data = with_quantiles(make_image_blobs(24, 5, 3));
  data.train.groups.names = {"a", "b"};
  for (Index row = 0; row < 24; ++row) data.train.groups.codes[row] = row < 12 ? 0 : 1;
  Episodes episodes(data.train, {.ways = 2, .shots = 2}, {});
  for (const ModelOptions& model : kModels) {
    Classifier classifier(model, data.schema, 2, {1, true});
    FewShotProblem problem(classifier, episodes, {{0.5, Pullback::kFiniteDifference}, 0.1}, {});
    expect_right_derivatives(problem);
  }
}

TEST(DerivativeCheck, PassesAucWithTheFullPullbackOnly) {
  const Data data = with_quantiles(make_blobs(4, 5, 2));
  for (const ModelOptions& model : kModels) {
    Classifier classifier(model, data.schema, 1);
    const Examples examples{&data.train, data.train.labels.codes};
    const auto with = [&](Pullback pullback) {
      return AucProblem(classifier, examples, Population::balanced({{0, 2}, {1, 3}}),
                        {{0.5, pullback}, 0.1},
                        [&](View<float> w) { classifier.initialize(w, {}); });
    };
    AucProblem full = with(Pullback::kFiniteDifference), first_order = with(Pullback::kFirstOrder);
    expect_right_derivatives(full);
    for (const DerivativeComparison& comparison : check_derivatives(first_order).comparisons) {
      EXPECT_EQ(comparison.passed, comparison.method != "pullback" || comparison.variable != "x")
          << comparison.method;
    }
  }
}

TEST(DerivativeCheck, PassesMamlWithTheFullPullback) {
  const Data data = with_quantiles(make_blobs(9, 5, 3));
  for (const ModelOptions& model : kModels) {
    Classifier classifier(model, data.schema, 3);
    const Examples examples{&data.train, data.train.labels.codes};
    MamlOptions options{{0.5, Pullback::kFiniteDifference}, 0.1};
    MamlProblem problem(classifier, examples, options, {});
    expect_right_derivatives(problem);

    options.weighting = {.evenness = 0.3};
    options.weighting.learnability.resize(data.train.groups.names.size(), Learnability::kShown);
    options.weighting.learnability[0] = Learnability::kUnknown;
    MamlProblem screened(classifier, examples, options, {});
    expect_right_derivatives(screened);
  }
}

TEST(DerivativeCheck, PassesMixture) {
  const Data data = with_quantiles(make_blobs(12, 5, 3));
  for (const ModelOptions& model : kModels) {
    Classifier classifier(model, data.schema, 3);
    const Examples sources{&data.train, data.train.labels.codes};
    const Examples target{&data.validation, data.validation.labels.codes};
    using enum MixtureOptions::Objective;
    for (const auto objective : {kMixed, kPerSource}) {
      MixtureProblem problem(classifier, sources, target, {objective, 2, 1, 0.1}, {});
      expect_right_derivatives(problem);
    }
  }
}

TEST(DerivativeCheck, PassesPortfolio) {
  CompactReturnTable returns(30, 19);
  std::ranges::copy(random_floats(returns.size(), 1), returns.data());
  using enum Risk::Kind;
  for (const Risk& risk :
       {Risk{kCvar, 0.6}, Risk{kDeviation}, Risk{kMoment}, Risk{kMoment, 0, 3}}) {
    // The first limit tests the root of the moment, and the second tests its tangent.
    for (const double limit : {0.1, 5.0}) {
      // With a cost of turnover, each weight has two coordinates.
      for (const Index size : {returns.cols(), 2 * returns.cols()}) {
        PortfolioProblem problem(returns, {means_of(returns), risk, limit, Set::simplex(size),
                                           Vector<double>::Constant(size, 1.0 / size),
                                           Vector<double>::LinSpaced(size, 0, 1)});
        expect_right_derivatives(problem);
      }
    }
  }
}

TEST(DerivativeCheck, PassesDiscrepancy) {
  const Data data = make_blobs(12, 5, 3);
  Coordinates coordinates = Coordinates::of_schema(data.schema);
  MatchedRows rows{row_numbers(data.train.rows), row_numbers(data.validation.rows)};
  DiscrepancyProblem plain(data, coordinates, rows, {2, 0.1, 0.1}, 3, {});
  expect_right_derivatives(plain);

  coordinates.has_intercept = true;
  rows = {{0, 2, 3, 7}, {1, 2}, Eigen::Vector4f(0.1F, 0.2F, 0.3F, 0.4F)};
  DiscrepancyProblem screened(data, coordinates, rows, {2, 0.1, 0.1}, 3, {});
  expect_right_derivatives(screened);
}

/// Here g = f = |y|^2 / 2, but the problem provides no values. Each test supplies the gradient of
/// f.
class CustomUpper final : public BilevelProblem<double> {
 public:
  using Oracle = std::function<void(double rows, const Point<double>&, Gradient<double>)>;
  explicit CustomUpper(Oracle upper)
      : BilevelProblem({Set::free(1), 2}), upper_(std::move(upper)) {}

  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    if (sum.wants_y()) sum.y += at.weight * batch.size() * at.y;
  }
  void upper(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    if (sum.wants_y()) upper_(batch.size(), at, sum);
  }

 private:
  Oracle upper_;
};

TEST(DerivativeCheck, NeedsNoValueToCatchAnOracleThatBreaksTheRules) {
  const auto report = [](const CustomUpper::Oracle& upper) {
    CustomUpper problem(upper);
    return check_derivatives(problem);
  };
  EXPECT_TRUE(
      report([](double rows, auto& at, auto sum) { sum.y += at.weight * rows * at.y; }).passed());
  const auto upper_fails = [&](const CustomUpper::Oracle& upper) {
    return std::ranges::any_of(report(upper).comparisons, [](const DerivativeComparison& one) {
      return !one.passed && one.method.starts_with("upper");
    });
  };
  // These overwrite the sum, ignore the number of rows, and ignore the weight.
  EXPECT_TRUE(
      upper_fails([](double rows, auto& at, auto sum) { sum.y = at.weight * rows * at.y; }));
  EXPECT_TRUE(upper_fails([](double, auto& at, auto sum) { sum.y += at.weight * at.y; }));
  EXPECT_TRUE(upper_fails([](double rows, auto& at, auto sum) { sum.y += rows * at.y; }));
  EXPECT_THAT([&] { report([](double, auto&, auto sum) { sum.x[0] += 1; }); },
              ::testing::ThrowsMessage<std::runtime_error>(::testing::HasSubstr("wants_x")));
}

}  // namespace
}  // namespace nestgrad::testing
