#include "problems/hyperclean/class_shares.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

Vector<double> shares_of(const std::vector<std::int32_t>& labels, Index classes) {
  Vector<double> counts = Vector<double>::Zero(classes);
  for (const std::int32_t label : labels) ++counts[label];
  return counts / counts.sum();
}

/// Estimates where the true class shares of the training rows lie, on the line from the trusted
/// rows' shares (0) to the shares of the noisy labels (1).
///
/// A change of class shares moves the mean of the features, whereas label noise does not. So the
/// trusted rows are projected on the direction in which that change would move the mean. The result
/// is 0 unless the mean has clearly moved. Otherwise it is the value nearest to 1 that lies within
/// two standard errors of the estimate.
double share_of_change(const Examples& noisy, const Dataset& trusted, const Schema& schema,
                       const Vector<double>& label_shares, const Vector<double>& trusted_shares) {
  // The means of sparse features are too noisy for this test.
  if (trusted.sparse()) return 0;
  const Index width = trusted.width();
  const Vector<double> change = label_shares - trusted_shares;
  const auto centred = [&](const Dataset& set, Index row, Index column) {
    const float value = set.at(row, column, width);
    const bool is_code = schema.columns.coded && !schema.columns.levels_of(column).empty();
    return is_code || std::isnan(value)
               ? 0
               : (value - (column < std::ssize(schema.mean) ? schema.mean : schema.shift)[column]) *
                     schema.scale[column];
  };
  // The direction is estimated from the noisy rows, so that it is independent of the trusted rows.
  Vector<double> direction = Vector<double>::Zero(width);
  noisy.data->for_each_row([&](const Dataset& block, Index in_block, Index row) {
    const std::int32_t label = noisy.labels[row];
    const double weight = change[label] / label_shares[label];
    for (Index i = 0; i < width; ++i) direction[i] += weight * centred(block, in_block, i);
  });
  Eigen::ArrayXd along = Eigen::ArrayXd::Zero(trusted.rows);
  double per_change = 0;
  trusted.for_each_row([&](const Dataset& block, Index in_block, Index row) {
    for (Index i = 0; i < width; ++i) along[row] += direction[i] * centred(block, in_block, i);
    const std::int32_t label = trusted.labels.codes[row];
    per_change += along[row] * change[label] / trusted_shares[label] / trusted.rows;
  });
  const double gap = -along.mean(), error = std::sqrt((along + gap).square().mean() / trusted.rows);
  // Exactly equal shares suggest that the user chose them, so weaker evidence is then enough.
  const bool even = trusted_shares.minCoeff() == trusted_shares.maxCoeff();
  if (!(per_change > 0 && (gap > 3 * error || (even && gap > per_change / 2)))) return 0;
  return std::clamp(per_change, gap - 2 * error, gap + 2 * error) / per_change;
}

}  // namespace

std::vector<float> trusted_offsets(const Examples& noisy, const Data& data, const Notify& notify) {
  const Dataset& trusted = data.validation;
  const Schema& schema = data.schema;
  const Index classes = std::ssize(schema.classes);
  const Vector<double> own = shares_of(trusted.labels.codes, classes);
  const Vector<double> given = shares_of(noisy.labels, classes);
  std::vector<float> offsets(classes);
  std::vector<std::string> lacking;
  for (Index c = 0; c < classes; ++c) {
    if (own[c] > 0) continue;
    offsets[c] = Examples::kExcluded;
    lacking.push_back(schema.classes[c]);
  }
  if (classes - std::ssize(lacking) < 2) {
    throw InputError(fmt::format("{} has a single class, {}; the trusted rows need at least two",
                                 trusted.source, quote(schema.classes[trusted.labels.codes[0]])));
  }
  if (!lacking.empty()) {
    notify(fmt::format("no trusted row is labelled {}, so such labels are judged less surely",
                       quote_some(lacking)));
    return offsets;
  }

  const double share = data.statistics.once("share_of_change", [&] {
    return Pages<double>{std::min(share_of_change(noisy, trusted, schema, given, own), 2.0)};
  })[0];
  if (share == 0 || given.minCoeff() == 0) return {};
  const Vector<double> truth = (own + share * (given - own)).cwiseMax(given.cwiseMin(own) / 10);
  for (Index c = 0; c < classes; ++c) offsets[c] = static_cast<float>(std::log(own[c] / truth[c]));
  if (std::ranges::all_of(offsets, [](float offset) { return std::abs(offset) < 0.2; })) return {};
  notify(
      "the trusted rows have other shares of the classes than the training rows, which is allowed "
      "for");
  return offsets;
}

}  // namespace nestgrad
