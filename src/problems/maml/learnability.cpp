#include "problems/maml/learnability.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/flush_denormals.h"
#include "base/interruption.h"
#include "model/cross_fitting.h"
#include "model/training.h"

namespace nestgrad {
namespace {

/// Random labels exceed this z in about one task of a hundred.
constexpr double kSignificantZ = 2.5;
/// Random labels that pass by luck would take all the weight, so a task competes for weight only
/// beyond this z.
constexpr double kCertainZ = 4;
/// This is taken off the z of every test but the first, which keeps that rate for all together.
constexpr double kPriceOfAnotherTest = 0.7;
constexpr Index kTestFolds = 3;

using Folds = std::array<std::vector<Index>, kTestFolds>;

/// Deals the rows to the folds at random, each label evenly.
Folds deal_to_folds(std::vector<Index> rows, const Examples& examples, Random random) {
  draw_to_front(rows, std::ssize(rows), random);
  std::ranges::stable_sort(rows, {}, [&](Index row) { return examples.labels[row]; });
  Folds folds;
  for (std::size_t i = 0; i < rows.size(); ++i) folds[i % kTestFolds].push_back(rows[i]);
  for (std::vector<Index>& fold : folds) std::ranges::sort(fold);
  return folds;
}

/// Returns each value's rank, centred and scaled to lie within +-1/2. Ties share their mean rank.
Eigen::VectorXd centred_ranks(const Eigen::VectorXd& values) {
  Eigen::VectorXd sorted = values;
  std::sort(sorted.begin(), sorted.end());
  return values.unaryExpr([&](double value) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), value);
    return 0.5 * ((first - sorted.begin()) - (sorted.end() - end)) / sorted.size();
  });
}

/// The sum, over the rows, of a row's rank by the probability of its own label. With two classes
/// this is the test of Mann and Whitney. Ranks keep it near normal even if a class is rare.
class RankSum {
 public:
  /// Adds rows that one model has scored, and that this model was not trained on.
  void add(const std::vector<float>& logits, const Examples& examples, Rows rows) {
    const Index count = std::ssize(rows);
    if (count < 2) return;
    const Index classes = std::ssize(logits) / count;
    Eigen::MatrixXd ranks = Eigen::MatrixXf::Map(logits.data(), classes, count).cast<double>();
    if (!ranks.allFinite()) return;
    Eigen::VectorXd shares = Eigen::VectorXd::Zero(classes);
    for (Index i = 0; i < count; ++i) {
      shares[examples.labels[rows[i]]] += 1.0 / count;
      auto scores = ranks.col(i).array();
      scores -= scores.maxCoeff();
      scores -= std::log(scores.exp().sum());
    }
    for (Index c = 0; c < classes; ++c) ranks.row(c) = centred_ranks(ranks.row(c));
    for (Index i = 0; i < count; ++i) {
      sum_ += ranks(examples.labels[rows[i]], i);
      // This is the variance of the sum over all permutations of the labels.
      variance_ += shares.dot((ranks.col(i).array() - shares.dot(ranks.col(i))).square().matrix()) *
                   count / (count - 1);
    }
    // A rare class makes the test as weak as fewer rows would.
    size_ += count * std::min(1.0, 2 * (1 - shares.squaredNorm()));
  }

  LabelEvidence evidence() const {
    constexpr double kRounding = 1e-6;
    return {variance_ > kRounding ? sum_ / std::sqrt(variance_) : 0, size_ > kRounding ? size_ : 0};
  }

 private:
  double sum_ = 0;
  double variance_ = 0;
  double size_ = 0;
};

FrozenModel train_briefly(Classifier& classifier, const Examples& examples, std::vector<Index> rows,
                          double rate) {
  constexpr Index kBatch = 64, kEpochs = 30, kMostSteps = 400;
  const Index count = std::ssize(rows);
  const Population population = Population::balanced({std::move(rows)});
  const RandomKey key;
  const std::unique_ptr<Solver<float>> sgd =
      make_sgd(cross_entropy_objective(classifier, examples, population, 1.0 / count, key),
               {rate, kBatch, StepScaling::kAdam});
  SingleRank alone;
  StepContext s(alone, {}, key);
  for (sgd->start(s); s.t < std::min(kMostSteps, kEpochs * (count / kBatch + 1)); ++s.t) {
    interruption_point();
    sgd->step(s);
  }
  s.raise_failures();
  return classifier.freeze(sgd->answer().x, *examples.data, population);
}

/// Trains one model for each fold on the other folds of all `tasks`, and tests each task with them.
std::vector<LabelEvidence> test_together(Classifier& classifier, const Examples& examples,
                                         std::span<const Folds> tasks, double rate) {
  std::vector<RankSum> sums(tasks.size());
  for (Index held = 0; held < kTestFolds; ++held) {
    std::vector<Index> rows;
    for (const Folds& folds : tasks) {
      for (Index k = 0; k < kTestFolds; ++k) {
        if (k != held) rows.insert(rows.end(), folds[k].begin(), folds[k].end());
      }
    }
    if (rows.empty()) continue;
    const FrozenModel model = train_briefly(classifier, examples, std::move(rows), rate);
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      const Rows scored = tasks[t][held];
      sums[t].add(classifier.apply_here(*examples.data, scored, model), examples, scored);
    }
  }
  std::vector<LabelEvidence> evidence(tasks.size());
  std::ranges::transform(sums, evidence.begin(), &RankSum::evidence);
  return evidence;
}

}  // namespace

std::vector<Learnability> judge_tasks(const std::vector<LabelEvidence>& evidence) {
  // At this z, labels that are only half as predictable as usual still tend to pass the test.
  constexpr double kEnoughUsualZ = 6;
  std::vector<double> strengths;
  for (const LabelEvidence& task : evidence) {
    if (task.z > kCertainZ) strengths.push_back(task.z / std::sqrt(task.size));
  }
  std::vector<Learnability> verdicts(evidence.size(), Learnability::kUnknown);
  if (strengths.empty()) return verdicts;
  std::ranges::sort(strengths);
  const double usual = strengths[(strengths.size() - 1) / 2];
  std::ranges::transform(evidence, verdicts.begin(), [&](const LabelEvidence& task) {
    if (task.z > kCertainZ || task.size == 0) return Learnability::kShown;
    if (task.z > kSignificantZ) return Learnability::kUnknown;
    return usual * std::sqrt(task.size) > kEnoughUsualZ ? Learnability::kNone
                                                        : Learnability::kUnknown;
  });
  return verdicts;
}

std::vector<LabelEvidence> cross_validated_evidence(Classifier& classifier,
                                                    const Examples& examples, double rate) {
  constexpr Index kMostRows = 6000;
  [[maybe_unused]] const FlushDenormals flush;
  std::vector<Folds> tasks;
  for (const std::vector<Index>& rows : examples.data->groups.rows_by_name())
    tasks.push_back(deal_to_folds(evenly_spaced(rows, kMostRows), examples, Random({})));

  std::vector<LabelEvidence> evidence = test_together(classifier, examples, tasks, rate);
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    double& z = evidence[t].z;
    // A task whose rule is the reverse of the others' is ranked backwards.
    z = std::max(z, -z - kPriceOfAnotherTest);
    if (z > kCertainZ || evidence[t].size == 0) continue;
    z = std::max(
        z, test_together(classifier, examples, {&tasks[t], 1}, rate)[0].z - kPriceOfAnotherTest);
  }
  return evidence;
}

LabelEvidence neighbour_evidence(const Dataset& data, const Schema& schema,
                                 const std::vector<std::vector<Index>>& classes) {
  constexpr Index kMostClasses = 40, kMostOfAClass = 20;
  std::vector<Index> rows, labels;
  for (const Index c : evenly_spaced(row_numbers(std::ssize(classes)), kMostClasses)) {
    for (const Index row : evenly_spaced(classes[c], kMostOfAClass)) {
      rows.push_back(row);
      labels.push_back(c);
    }
  }
  const Index count = std::ssize(rows);
  BatchLoader loader(schema, {}, count);
  const ConstMatrix inputs = loader.inputs(data, InputBatch(rows));
  Eigen::MatrixXf points(inputs.columns, count);
  for (Index i = 0; i < count; ++i) points.col(i) = Eigen::VectorXf::Map(inputs[i], inputs.columns);
  // Entry (j, i) is the squared distance between rows i and j, up to a term that depends on i only.
  Eigen::MatrixXf distances = -2 * points.transpose() * points;
  distances.colwise() += points.colwise().squaredNorm().transpose();
  distances.diagonal().setConstant(INFINITY);

  double agreeing = 0, expected = 0;
  for (Index i = 0; i < count; ++i) {
    Index nearest = 0;
    distances.col(i).minCoeff(&nearest);
    agreeing += labels[nearest] == labels[i] ? 1 : 0;
    expected += (std::ranges::count(labels, labels[i]) - 1.0) / (count - 1);
  }
  // Two rows are often each other's nearest, which at most doubles the binomial variance.
  const double variance = 2 * expected * (1 - expected / count);
  if (!(variance > 0)) return {};
  return {(agreeing - expected) / std::sqrt(variance), count * count / variance};
}

}  // namespace nestgrad
