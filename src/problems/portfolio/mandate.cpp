#include "problems/portfolio/mandate.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "data/file_content.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// A small table with a header, in which each row has a name of its own.
class NamedRows {
 public:
  NamedRows(const std::string& key, const std::string& path) : table_(read(key, path)) {
    for (std::string& heading : table_.names) heading = lower_case(trim(heading));
    require("name");
    names = texts("name");
    std::set<std::string> seen;
    for (Index row = 0; row < table_.rows; ++row) {
      if (!seen.insert(names[row]).second) refuse(row, quote(names[row]) + " is listed twice");
    }
  }

  const std::vector<std::string>& headings() const { return table_.names; }
  void require(const std::string& heading) const {
    if (std::ranges::count(headings(), heading) == 0)
      throw InputError(fmt::format("{} has no column {}", table_.source, quote(heading)));
  }
  /// The cells of a column that the table lacks are empty.
  std::vector<std::string> texts(const std::string& heading) const {
    const auto found = std::ranges::find(headings(), heading);
    if (found == headings().end()) return std::vector<std::string>(table_.rows);
    return table_.columns[found - headings().begin()].first(table_.rows);
  }
  /// Reads numbers from 0 to 1, or percentages with their sign.
  std::vector<double> shares(const std::string& heading, double if_empty) const {
    std::vector<double> shares;
    for (std::string text : texts(heading)) {
      const std::string written = text;
      const double scale = text.ends_with('%') ? 100 : 1;
      if (scale > 1) text.pop_back();
      if (table_.delimiter != ',') std::ranges::replace(text, ',', '.');
      const double share =
          written.empty() ? if_empty : parse_number(trim(text)).value_or(NAN) / scale;
      if (!(share >= 0 && share <= 1)) {
        refuse(std::ssize(shares),
               fmt::format("{} is {}, and must be a number from 0 to 1", heading, quote(written)));
      }
      shares.push_back(share);
    }
    return shares;
  }
  [[noreturn]] void refuse(Index row, const std::string& reason) const {
    throw InputError(fmt::format("{}: {}", table_.place(row), reason));
  }

  std::vector<std::string> names;

 private:
  static CellTable read(const std::string& key, const std::string& path) {
    DataOptions options;
    options.table.header = TableOptions::Header::kPresent;
    require_readable_file(path);
    std::optional<CellTable> table = read_file_content(path, "", {options, ignore_notice}).table;
    if (!table) throw InputError(fmt::format("{}: {} is not a table", key, path));
    return std::move(*table);
  }

  CellTable table_;
};

/// Finds an asset by its name, or by the name as weights.csv guards it against spreadsheets.
class AssetIndex {
 public:
  explicit AssetIndex(const std::vector<std::string>& names) : names_(names) {
    for (Index i = 0; i < std::ssize(names); ++i) positions_.emplace(names[i], i);
  }

  std::optional<Index> find(const std::string& name) const {
    auto found = positions_.find(name);
    if (found == positions_.end() && name.starts_with('\''))
      found = positions_.find(name.substr(1));
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }
  std::string hint(const std::string& name) const {
    return "the nearest asset is " + quote(nearest(name, names_));
  }

 private:
  const std::vector<std::string>& names_;
  std::map<std::string, Index> positions_;
};

/// The files' content has a row for each asset, with these columns. An asset has the number of its
/// group, counted from 1, and that group's bounds.
enum MandateColumn { kLower, kUpper, kGroup, kGroupLower, kGroupUpper, kHolding, kMandateColumns };
using MandateTable = Eigen::Map<Eigen::MatrixXd>;

/// Returns the names of the groups.
std::vector<std::string> read_bounds(const std::string& path, const AssetIndex& assets,
                                     MandateTable& content) {
  const NamedRows rows("problem.bounds", path);
  for (const std::string& heading : rows.headings()) {
    if (is_one_of(heading, {"name", "min_weight", "max_weight", "group"})) continue;
    throw InputError(
        fmt::format("{} has the column {}; it may have name, min_weight, max_weight and group",
                    path, quote(heading)));
  }
  const std::vector<double> lower = rows.shares("min_weight", 0),
                            upper = rows.shares("max_weight", 1);
  const std::vector<std::string> group_of = rows.texts("group");
  std::vector<std::string> groups;
  const auto number_of = [&](const std::string& group) {
    return static_cast<double>(std::ranges::find(groups, group) - groups.begin() + 1);
  };
  std::vector<Index> group_rows;
  for (Index row = 0; row < std::ssize(rows.names); ++row) {
    if (lower[row] > upper[row])
      rows.refuse(row, "the min_weight of " + quote(rows.names[row]) + " is above its max_weight");
    const std::optional<Index> asset = assets.find(rows.names[row]);
    if (!asset) {
      group_rows.push_back(row);
      continue;
    }
    content(*asset, kLower) = lower[row];
    content(*asset, kUpper) = upper[row];
    const std::string& group = group_of[row];
    if (group.empty()) continue;
    if (assets.find(group))
      rows.refuse(row, "the group " + quote(group) + " has the name of an asset; rename it");
    for (const std::string& other : groups) {
      if (other != group && lower_case(other) == lower_case(group))
        rows.refuse(row,
                    "the groups " + quote(other) + " and " + quote(group) + " differ only in case");
    }
    if (std::ranges::count(groups, group) == 0) groups.push_back(group);
    content(*asset, kGroup) = number_of(group);
  }
  for (const Index row : group_rows) {
    const std::string& name = rows.names[row];
    if (std::ranges::count(groups, name) == 0)
      rows.refuse(row, quote(name) + " is neither an asset nor a group; " + assets.hint(name));
    if (!group_of[row].empty() && group_of[row] != name)
      rows.refuse(row, "the group " + quote(name) + " cannot be in another group");
    const auto is_member = content.col(kGroup).array() == number_of(name);
    content.col(kGroupLower) = is_member.select(lower[row], content.col(kGroupLower));
    content.col(kGroupUpper) = is_member.select(upper[row], content.col(kGroupUpper));
  }
  return groups;
}

void read_holdings(const std::string& path, const AssetIndex& assets, MandateTable& content) {
  const NamedRows rows("problem.holdings", path);
  rows.require("weight");
  const std::vector<double> weights = rows.shares("weight", 0);
  for (Index row = 0; row < std::ssize(weights); ++row) {
    const std::string& name = rows.names[row];
    if (const std::optional<Index> asset = assets.find(name)) {
      content(*asset, kHolding) = weights[row];
    } else if (weights[row] > 0) {
      rows.refuse(row, quote(name) + " is not an asset; " + assets.hint(name));
    }
  }
  // Weights that were rounded may sum to a little more than 1.
  if (const double sum = content.col(kHolding).sum(); sum > 1.01)
    throw InputError(fmt::format("{}: the weights sum to {:.6g}, which is more than 1", path, sum));
}

}  // namespace

Mandate::Mandate(const PortfolioConfig& config, const Data& data,
                 const std::vector<std::string>& assets)
    : bounds(std::ssize(assets)) {
  std::vector<std::string> group_names;
  const std::span<const double> shared = data.statistics.once("mandate", [&] {
    Pages<double> pages(assets.size() * kMandateColumns);
    MandateTable content(pages.data(), bounds.size(), kMandateColumns);
    content.setZero();
    content.col(kUpper).setOnes();
    content.col(kGroupUpper).setOnes();
    const AssetIndex index(assets);
    if (!config.bounds_file.empty()) group_names = read_bounds(config.bounds_file, index, content);
    if (!config.holdings_file.empty()) read_holdings(config.holdings_file, index, content);
    return pages;
  });
  const auto content = Eigen::MatrixXd::Map(shared.data(), bounds.size(), kMandateColumns);
  if (!config.bounds_file.empty() || !config.holdings_file.empty())
    fingerprint = fmt::format("x{:016x}", Hash().add(shared).value());
  if (!config.holdings_file.empty()) holdings = content.col(kHolding);

  bounds.lower = content.col(kLower).cwiseMax(config.min_weight);
  bounds.upper = content.col(kUpper).cwiseMin(config.max_weight);
  // An asset that the file rules out is exempt from problem.min_weight.
  bounds.lower = (bounds.upper.array() == 0).select(0, bounds.lower);
  if (Index i = 0; (bounds.lower - bounds.upper).maxCoeff(&i) > 0) {
    throw InputError(fmt::format("the bounds cannot be met: {} needs at least {}, and at most {}",
                                 quote(assets[i]), bounds.lower[i], bounds.upper[i]));
  }

  const auto groups = static_cast<Index>(content.col(kGroup).maxCoeff());
  if (groups == 0 && config.max_group_weight < 1)
    throw InputError(config.bounds_file +
                     " has no groups, to which problem.max_group_weight applies");
  if (groups == 0) return;
  group_names.resize(groups);
  bounds.groups.resize(groups + 1);
  for (Index i = 0; i < bounds.size(); ++i) {
    const auto number = static_cast<Index>(content(i, kGroup));
    WeightBounds::Group& group = bounds.groups[number];
    group.members.push_back(i);
    if (number == 0) continue;
    group.name = group_names[number - 1];
    group.lower = content(i, kGroupLower);
    group.upper = std::min(content(i, kGroupUpper), config.max_group_weight);
    if (group.lower <= group.upper) continue;
    throw InputError(
        fmt::format("the bounds cannot be met: the group {} needs at least {}, and at most {}",
                    quote(group.name), group.lower, group.upper));
  }
}

}  // namespace nestgrad
