#include "support/golden.h"

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace nestgrad::testing {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using nlohmann::json;

json read_json(const std::string& name) {
  return json::parse(std::ifstream(GOLDEN_DIRECTORY "/" + name + ".json"));
}

/// Reads a table of data.json, with a matrix for each of its rows. A vector becomes a column.
std::vector<MatrixXd> read_table(const char* name) {
  std::vector<MatrixXd> table;
  const json data = read_json("data");
  for (json entry : data.at(name)) {
    if (!entry.is_array()) entry = json::array({entry});
    MatrixXd& matrix = table.emplace_back(entry.size(), entry[0].size());
    for (Index i = 0; i < matrix.rows(); ++i) {
      for (Index j = 0; j < matrix.cols(); ++j)
        matrix(i, j) = entry[i].is_array() ? entry[i][j] : entry[i];
    }
  }
  return table;
}

double sigmoid(double t) { return 1 / (1 + std::exp(-t)); }
double softplus(double t) { return std::max(t, 0.0) + std::log1p(std::exp(-std::abs(t))); }

class GoldenBilevel final : public BilevelProblem<double> {
 public:
  explicit GoldenBilevel(const Set& x_set) : BilevelProblem({x_set, 3, 8, 8, false, true}) {}

  void initialize(View<double> x, View<double> y) override {
    x << 0.4, -0.3;
    y << 0.1, 0.2, -0.1;
  }
  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    for (const Index i : batch.rows) {
      const double w = sigmoid(at.x[i % 2]), margin = -a_[i].col(0).dot(at.y);
      if (sum.wants_x()) sum.x[i % 2] += at.weight * w * (1 - w) * softplus(margin);
      if (sum.wants_y()) sum.y += at.weight * (0.2 * at.y - w * sigmoid(margin) * a_[i]);
    }
  }
  void upper(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    for (const Index j : batch.rows) {
      if (sum.wants_x()) sum.x += at.weight * 0.1 * at.x;
      if (sum.wants_y()) sum.y += at.weight * (b_[j].col(0).dot(at.y) - s_[j](0)) * b_[j];
    }
  }
  void lower_curvature(const Batch& batch, const DirectedPoint<double>& at,
                       Gradient<double> sum) override {
    for (const Index i : batch.rows) {
      const double w = sigmoid(at.x[i % 2]), p = sigmoid(-a_[i].col(0).dot(at.y));
      const double along = a_[i].col(0).dot(at.v);
      if (sum.wants_x()) sum.x[i % 2] -= at.weight * w * (1 - w) * p * along;
      if (sum.wants_y()) sum.y += at.weight * (0.2 * at.v + w * p * (1 - p) * along * a_[i]);
    }
  }
  std::optional<double> lower_value(const Batch& batch, ConstView<double> x,
                                    ConstView<double> y) override {
    double total = 0.1 * y.squaredNorm() * batch.size();
    for (const Index i : batch.rows) total += sigmoid(x[i % 2]) * softplus(-a_[i].col(0).dot(y));
    return total;
  }
  std::optional<double> upper_value(const Batch& batch, ConstView<double> x,
                                    ConstView<double> y) override {
    double total = 0.05 * x.squaredNorm() * batch.size();
    for (const Index j : batch.rows) total += 0.5 * std::pow(b_[j].col(0).dot(y) - s_[j](0), 2);
    return total;
  }

 private:
  const std::vector<MatrixXd> a_ = read_table("a"), b_ = read_table("b"), s_ = read_table("s");
};

class GoldenCompositional final : public CompositionalProblem<double> {
 public:
  GoldenCompositional(Composition form, const Set& x_set)
      : CompositionalProblem({form, x_set, Set::ball(2, 0.3), 3, 8, 8}),
        has_x_(form == Composition::kDual ? 0 : 1),
        has_y_(form == Composition::kPrimal ? 0 : 1) {}

  void initialize(View<double> x, View<double> y) override {
    x << 0.4, -0.3;
    y << 0.1, 0.2;
  }
  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override {
    for (const Index i : batch.rows) sum += at.weight * g(i, at);
  }
  void outer(const Batch& batch, ConstView<double> z, const Point<double>& at, View<double> sum_z,
             Gradient<double> sum) override {
    for (const Index j : batch.rows) {
      sum_z +=
          at.weight * (sign() * (z - d_[j]) + b_[j].transpose().lazyProduct(coupled(at.x, at.y)));
      if (sum.wants_x()) sum.x += at.weight * (1 - has_x_) * b_[j].lazyProduct(z);
      if (sum.wants_y()) sum.y += at.weight * (1 - has_y_) * b_[j].lazyProduct(z);
    }
  }
  void pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                Gradient<double> sum) override {
    for (const Index i : batch.rows) {
      const VectorXd inside = at.weight * (1 - g(i, at).array().square()) * u.array();
      if (sum.wants_x()) sum.x += has_x_ * a_[i].transpose().lazyProduct(inside);
      if (sum.wants_y()) sum.y += has_y_ * e_[i].transpose().lazyProduct(inside);
    }
  }
  void add_h_gradient(ConstView<double> x, View<double> sum) override { sum += 0.1 * x; }
  void add_r_gradient(ConstView<double> y, View<double> sum) override { sum += 0.5 * y; }

  std::optional<double> outer_value(const Batch& batch, ConstView<double> z, ConstView<double> x,
                                    ConstView<double> y) override {
    double total = 0;
    for (const Index j : batch.rows) {
      total += sign() * 0.5 * (z - d_[j]).squaredNorm() + coupled(x, y).dot(b_[j].lazyProduct(z));
    }
    return total;
  }
  std::optional<double> h_value(ConstView<double> x) override { return 0.05 * x.squaredNorm(); }
  std::optional<double> r_value(ConstView<double> y) override { return 0.25 * y.squaredNorm(); }

 private:
  VectorXd g(Index i, const Point<double>& at) const {
    const VectorXd inside =
        has_x_ * a_[i].lazyProduct(at.x) + has_y_ * e_[i].lazyProduct(at.y) + c_[i];
    return inside.array().tanh();
  }
  /// Returns the variable that g does not depend on, which multiplies B z in f. It is zero if g
  /// depends on both.
  VectorXd coupled(const ConstView<double>& x, const ConstView<double>& y) const {
    return (1 - has_x_) * x + (1 - has_y_) * y;
  }
  double sign() const { return 2 * has_x_ - 1; }

  const double has_x_, has_y_;
  const std::vector<MatrixXd> a_ = read_table("A"), e_ = read_table("E"), c_ = read_table("c"),
                              b_ = read_table("B"), d_ = read_table("d");
};

}  // namespace

Golden read_golden(const std::string& solver) {
  const json file = read_json(solver);
  Golden golden;
  golden.settings.set("solver.kind", solver);
  for (const auto& option : file.at("options").items()) {
    if (option.key() == "form") {
      golden.form = option.value();
    } else {
      golden.settings.set("solver." + option.key(), option.value().get<double>());
    }
  }
  for (const json& listed : file.at("steps")) {
    GoldenStep& step = golden.steps.emplace_back();
    for (const auto& entry : listed.items()) {
      if (entry.key() == "batches") {
        entry.value().get_to(step.batches);
      } else {
        entry.value().get_to(step.state[entry.key()]);
      }
    }
  }
  if (solver == "fdehbo") golden.settings.set("solver.relative_delta", false);
  golden.settings.set("solver.batch", solver == "coda-primal-plus" ? 2 : 3);
  if (solver == "coda-primal-plus") golden.settings.set("solver.refresh_batch", 6);
  if (!golden.form.empty()) golden.settings.set("solver.large_batch", 8);
  return golden;
}

std::unique_ptr<BilevelProblem<double>> golden_bilevel(const Set& x_set) {
  return std::make_unique<GoldenBilevel>(x_set);
}

std::unique_ptr<CompositionalProblem<double>> golden_compositional(const std::string& form,
                                                                   const Set& x_set) {
  const Composition one_sided = form == "dual" ? Composition::kDual : Composition::kPrimal;
  return std::make_unique<GoldenCompositional>(form == "both" ? Composition::kBoth : one_sided,
                                               x_set);
}

}  // namespace nestgrad::testing
