#include "problems/portfolio/returns.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/interruption.h"
#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the shortest decimal that rounds to `value`. If the file held up to seven digits, this
/// recovers its number, so that returns in percent and as fractions agree to double precision.
double as_written(float value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
  return parse_number({text.data(), end}).value_or(value);
}

}  // namespace

std::vector<std::string> asset_names(const Data& data) {
  std::vector<std::string> names = data.schema.columns.feature_names();
  for (Index i = std::ssize(names); i < data.train.width(); ++i) names.push_back(std::to_string(i));
  return names;
}

Pages<double> complete_rows(const Dataset& data, const std::vector<std::string>& assets,
                            const Notify& notify) {
  if (data.empty()) return {};
  const Index width = data.width();
  Pages<double> values(data.rows * width);
  Eigen::Map<ReturnTable> returns(values.data(), data.rows, width);
  Eigen::ArrayXi gaps = Eigen::ArrayXi::Zero(width);
  Index kept = 0, asset = 0;
  for (Index row = 0; row < data.rows; ++row) {
    interruption_point();
    for (Index i = 0; i < width; ++i) returns(kept, i) = as_written(data.at(row, i, width));
    gaps += returns.row(kept).array().isNaN().cast<int>();
    if (!returns.row(kept).hasNaN()) ++kept;
  }
  if (kept < 2) {
    const std::string advice =
        gaps.maxCoeff(&asset) == 0
            ? ""
            : fmt::format("; {} lacks most, and data.ignore leaves it out", quote(assets[asset]));
    throw InputError(fmt::format("{} has {} without a missing return, and two are needed{}",
                                 data.source, count_of(kept, "row"), advice));
  }
  if (returns.topRows(kept).colwise().minCoeff().maxCoeff(&asset) > 100) {
    throw InputError(
        fmt::format("{}: {} is always above 100, so it holds prices or dates, not returns; "
                    "data.ignore leaves it out",
                    data.source, quote(assets[asset])));
  }
  if (kept < data.rows) {
    notify(fmt::format("{}: dropped {} with missing returns, and kept {}", data.source,
                       count_of(data.rows - kept, "row"), with_commas(kept)));
  }
  values.resize(kept * width);
  return values;
}

}  // namespace nestgrad
