#include "data/table/raw_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "data/formats/file_bytes.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

void refuse_text(const RawTable& table, const Columns& read_as, Index column) {
  const TextCells& text = table.texts[read_as.roles[column]];
  if (text.categories.empty()) return;
  throw InputError(fmt::format(
      "{}: {} holds {}, which is not a finite number; data.missing marks a value as missing, "
      "data.categorical takes a column for categories, and data.ignore leaves it out",
      table.place(text.first_offset), read_as.describe(column), quote(text.first)));
}

}  // namespace

Categories levels_in(const RawTable& table, Index feature) {
  const Dataset& data = table.data;
  const Index width = data.width();
  Categories levels = table.texts[feature].categories;
  levels.codes.resize(data.rows, Categories::kUnknown);
  std::unordered_map<std::string, std::int32_t> codes;
  for (const std::string& name : levels.names) codes.emplace(name, codes.size());
  for (Index row = 0; row < data.rows; ++row) {
    if (levels.codes[row] != Categories::kUnknown) continue;
    const float number = data.at(row, feature, width);
    const std::string name = std::isnan(number) ? "" : canonical_label(fmt::format("{}", number));
    const auto [entry, is_new] = codes.try_emplace(name, levels.names.size());
    if (is_new) levels.names.push_back(name);
    levels.codes[row] = entry->second;
  }
  return levels;
}

RawTable table_of(const Dataset& matrix, const Columns& columns) {
  const Index count = matrix.width(), width = columns.feature_count();
  RawTable table{{}, std::vector<TextCells>(width), {}};
  Dataset& data = table.data;
  data.source = matrix.source;
  data.rows = matrix.rows;
  data.shape = {width};
  data.numbers.resize(data.rows * width);
  CategoryBuilder labels, groups;
  for (Index row = 0; row < data.rows; ++row) {
    for (Index column = 0; column < count; ++column) {
      const float value = matrix.at(row, column, count);
      const Index role = columns.roles[column];
      if (role >= 0) {
        data.numbers[row * width + role] = value;
      } else if (role != Columns::kIgnored) {
        if (std::isnan(value)) {
          throw InputError(
              fmt::format("{}: {} is NaN in row {}", data.source, columns.describe(column), row));
        }
        (role == Columns::kLabel ? labels : groups).add(fmt::format("{}", value));
      }
    }
  }
  data.labels = labels.finish();
  data.groups = groups.finish();
  return table;
}

Dataset encode(RawTable table, const Columns& read_as, const Columns& columns,
               const Notify& notify) {
  const Index count = std::ssize(columns.roles);
  for (Index column = 0; column < count; ++column) {
    const Index role = columns.roles[column];
    if (role >= 0 && columns.levels_of(role).empty()) refuse_text(table, read_as, column);
  }
  Dataset& data = table.data;
  if (columns.roles == read_as.roles && !columns.has_levels()) return std::move(data);

  const std::vector<Index> starts = columns.feature_starts();
  const Index raw_width = data.width(), width = starts.back();
  require_memory(static_cast<double>(data.rows) * width * sizeof(float), data.source);
  Pages<float> numbers(data.rows * width, 0.0F);
  std::vector<std::pair<Index, Index>> copied;
  std::vector<std::string> with_others;
  for (Index column = 0; column < count; ++column) {
    const Index role = columns.roles[column];
    if (role < 0) continue;
    if (columns.levels_of(role).empty()) {
      copied.emplace_back(read_as.roles[column], starts[role]);
      continue;
    }
    Categories levels = levels_in(table, read_as.roles[column]);
    recode(levels, columns.levels[role]);
    Index others = 0;
    for (Index row = 0; row < data.rows; ++row) {
      const std::int32_t level = levels.codes[row];
      if (level == Categories::kUnknown) {
        ++others;
      } else if (columns.coded) {
        numbers[row * width + starts[role]] = static_cast<float>(level + 1);
      } else {
        numbers[row * width + starts[role] + level] = 1;
      }
    }
    if (others > 0)
      with_others.push_back(count_of(others, "cell") + " of " + read_as.describe(column));
  }
  for (Index row = 0; row < data.rows; ++row) {
    for (const auto& [from, to] : copied) {
      numbers[row * width + to] = data.numbers[row * raw_width + from];
    }
  }
  if (!with_others.empty()) {
    notify(fmt::format("{}: a category that is rare or new counts as none, in {}", data.source,
                       join(with_others)));
  }
  data.numbers = std::move(numbers);
  data.shape = {width};
  return std::move(data);
}

}  // namespace nestgrad
