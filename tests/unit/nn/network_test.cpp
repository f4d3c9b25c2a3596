#include "nestgrad/nn/network.h"

#include <gtest/gtest.h>

#include <cmath>

#include "model/classifier.h"
#include "nn/cpu/kernels/products.h"
#include "support/blobs.h"
#include "support/instruction_sets.h"

namespace nestgrad::testing {
namespace {

/// A random matrix with a margin after each row, which no product may change.
struct Operand {
  Operand(Index rows, Index columns, std::uint64_t seed)
      : values(random_floats(rows * (columns + 3), seed)),
        view{values.data(), rows, columns, columns + 3} {}

  std::vector<float> values;
  Matrix view;
};

struct Product {
  void (*take)(Matrix, ConstMatrix, ConstMatrix);
  bool adds;
  bool transposes_a = false;
  bool transposes_b = false;
};

void check_products(Index m, Index n, Index k) {
  for (const Product& product : {Product{set_product, false},
                                 {add_product, true},
                                 {set_product_tn, false, true},
                                 {add_product_tn, true, true},
                                 {add_product_nt, true, false, true}}) {
    const bool ta = product.transposes_a, tb = product.transposes_b;
    const Operand a(ta ? k : m, ta ? m : k, 1), b(tb ? n : k, tb ? k : n, 2);
    const Operand before(m, n, 3), c(m, n, 3);
    product.take(c.view, a.view, b.view);
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < c.view.stride; ++j) {
        double expected = product.adds || j >= n ? before.view[i][j] : 0;
        for (Index p = 0; p < k && j < n; ++p) {
          expected += (ta ? a.view[p][i] : a.view[i][p]) * (tb ? b.view[j][p] : b.view[p][j]);
        }
        ASSERT_NEAR(c.view[i][j], expected, 2e-6 * std::max<Index>(k, 50))
            << m << " x " << n << " x " << k;
      }
    }
  }
}

TEST(Products, AgreeWithPlainLoopsOnOddSizes) {
  with_each_instruction_set([] {
    for (const Index m : {1, 3, 10, 13, 37}) {
      for (const Index n : {1, 3, 5, 16, 33, 50, 65, 85}) {
        for (const Index k : {1, 2, 7, 16, 50}) check_products(m, n, k);
      }
    }
  });
}

/// With the margin, rows of 125 and 253 columns have strides at which the products work in panels.
TEST(Products, AgreeWithPlainLoopsInSeveralPanels) {
  with_each_instruction_set([] {
    check_products(49, 125, 2100);
    check_products(75, 253, 530);
  });
}

/// Returns the logits, the fused gradient at four points, and the fused Hessian-vector product at
/// two points.
std::vector<Vector<float>> results(const ModelOptions& options, const Data& data, Index outputs) {
  Classifier classifier(options, data.schema, outputs);
  const Examples examples{&data.train, data.train.labels.codes};
  const std::vector<Index> rows = row_numbers(data.train.rows);
  const Index size = classifier.parameter_count();
  const std::vector<float> all = random_floats(4 * size, 7, 0.2);
  const std::array<const float*, 4> points{all.data(), &all[size], &all[2 * size], &all[3 * size]};
  const auto weigh = [](Index p, Index i, float value) {
    return 1 - 0.4F * p + 0.01F * i + std::tanh(value);
  };

  const std::vector<float> logits = classifier.apply(data.train, rows, points[0]);
  Vector<float> gradient = Vector<float>::Zero(size), product = gradient;
  classifier.add_gradient(examples, rows, points, gradient, weigh);
  classifier.add_curvature(examples, rows, points, product, weigh);
  return {Vector<float>::Map(logits.data(), std::ssize(logits)), gradient, product};
}

TEST(Network, TunedPathAgreesWithTheReference) {
  with_each_instruction_set([] {
    for (const Index rows : {1, 19, 131}) {
      for (const Index outputs : {1, 3, 10}) {
        const Data data = make_blobs(rows, rows == 19 ? 3 : 41, std::max<Index>(2, outputs));
        for (const std::vector<Index>& hidden : {std::vector<Index>{}, {7}, {40, 33}}) {
          const auto tuned = results({"mlp", hidden, "tuned"}, data, outputs);
          const auto reference = results({"mlp", hidden, "reference"}, data, outputs);
          for (std::size_t i = 0; i < tuned.size(); ++i) {
            EXPECT_LE((tuned[i] - reference[i]).norm(), 2e-5 * reference[i].norm())
                << rows << ' ' << outputs << ' ' << i;
          }
        }
      }
    }
  });
}

TEST(Classifier, LossIsExactOnScaledBytesAndSaturatedScores) {
  Data data;
  data.schema = {{20}, {}, {}, {}, std::vector<float>(20, 100), std::vector<float>(20, 0.5)};
  data.train.rows = 5;
  data.train.bytes.assign(100, 102);  // Every input is 1.
  with_each_instruction_set([&] {
    for (const float logit : {0.5F, 1e4F}) {
      for (const Index outputs : {1, 2}) {
        Classifier classifier({}, data.schema, outputs);
        std::vector<float> parameters(21 * outputs);
        std::fill_n(parameters.begin() + 20 * (outputs - 1), 20, logit / 20);  // Favours class 1.
        const Examples examples{&data.train, {0, 0, 1, 1, 1}};
        const double expected = 2 * logit + 5 * std::log1p(std::exp(-logit));
        EXPECT_NEAR(classifier.loss(examples, row_numbers(5), parameters.data()), expected,
                    1e-5 * expected);
      }
    }
  });
}

}  // namespace
}  // namespace nestgrad::testing
