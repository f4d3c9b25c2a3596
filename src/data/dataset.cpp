#include "data/dataset.h"

#include <algorithm>
#include <numeric>

#include "base/files.h"
#include "base/shape.h"

namespace nestgrad {
namespace {

/// Copies the elements [first, end). An empty array is one that the set does not use, and stays
/// empty.
template <class Values>
Values part_of(const Values& values, Index first, Index end) {
  if (values.empty()) return {};
  return {values.begin() + first, values.begin() + end};
}

/// Moves the rows that are kept to the front of an array, in which row r starts at `start(r)`.
template <class Values, class Start>
void compact(Values& values, const std::vector<bool>& is_kept, const Start& start) {
  if (values.empty()) return;
  auto end = values.begin();
  for (Index row = 0; row < std::ssize(is_kept); ++row) {
    if (!is_kept[row]) continue;
    const auto from = values.begin() + start(row), to = values.begin() + start(row + 1);
    end = from == end ? to : std::move(from, to, end);
  }
  values.erase(end, values.end());
}

}  // namespace

std::vector<std::vector<Index>> Categories::rows_by_name() const {
  std::vector<std::vector<Index>> rows(names.size());
  for (Index row = 0; row < std::ssize(codes); ++row) {
    if (codes[row] != kUnknown) rows[codes[row]].push_back(row);
  }
  return rows;
}

std::string Dataset::image_path(Index row) const { return Path(origin.image_folder) / files[row]; }

Index Dataset::width() const { return size_of(shape); }

Dataset Dataset::slice(Index first, Index end) const {
  const Index from = sparse() ? starts[first] : first * width();
  const Index to = sparse() ? starts[end] : end * width();
  Dataset part{.source = source,
               .rows = end - first,
               .first_row = first_row + first,
               .shape = shape,
               .bytes = part_of(bytes, from, to),
               .numbers = part_of(numbers, from, to),
               .labels = {labels.names, part_of(labels.codes, first, end)},
               .groups = {groups.names, part_of(groups.codes, first, end)},
               .files = part_of(files, first, end),
               .starts = part_of(starts, first, end + 1),
               .columns = part_of(columns, from, to),
               .texts = part_of(texts, first, end),
               .units = part_of(units, first, end),
               .times = part_of(times, first, end)};
  for (Index& start : part.starts) start -= from;
  return part;
}

void Dataset::keep_rows(const std::vector<bool>& is_kept) {
  if (origin.numbers.empty()) {
    origin.numbers.resize(rows);
    std::iota(origin.numbers.begin(), origin.numbers.end(), first_row);
  }
  const auto start = [&, size = width()](Index row) {
    return starts.empty() ? row * size : starts[row];
  };
  compact(bytes, is_kept, start);
  compact(numbers, is_kept, start);
  compact(columns, is_kept, start);
  for (auto* of_rows : {&labels.codes, &groups.codes}) compact(*of_rows, is_kept, std::identity());
  for (auto* of_rows : {&origin.numbers, &origin.lines})
    compact(*of_rows, is_kept, std::identity());
  for (auto* of_rows : {&origin.times, &times}) compact(*of_rows, is_kept, std::identity());
  compact(units, is_kept, std::identity());
  for (auto* of_rows : {&files, &texts, &origin.ids, &origin.dates})
    compact(*of_rows, is_kept, std::identity());
  if (!starts.empty()) {
    Pages<Index> kept{0};
    for (Index row = 0; row < rows; ++row) {
      if (is_kept[row]) kept.push_back(kept.back() + starts[row + 1] - starts[row]);
    }
    starts = std::move(kept);
  }
  origin.left_out += rows - std::ssize(origin.numbers);
  rows = std::ssize(origin.numbers);
}

Dataset Dataset::select(std::vector<Index> chosen) const {
  const auto of_chosen = [&]<class Values>(const Values& all) {
    Values some;
    if (all.empty()) return some;
    for (const Index row : chosen) some.push_back(all[row]);
    return some;
  };
  Dataset part;
  part.source = source;
  part.rows = std::ssize(chosen);
  part.shape = shape;
  part.labels = {labels.names, of_chosen(labels.codes)};
  part.groups = {groups.names, of_chosen(groups.codes)};
  part.units = of_chosen(units);
  part.times = of_chosen(times);
  for (Index& row : chosen) row = stored_row(row);
  part.selection = std::make_shared<Selection>(Selection{stored(), std::move(chosen)});
  return part;
}

Dataset Dataset::features_of(Index row) const {
  if (selection) return stored().features_of(stored_row(row));
  return shard ? shard->read(row, row + 1) : slice(row, row + 1);
}

void Dataset::for_each_block(const std::function<void(const Dataset&, Index)>& visit) const {
  if (!shard) return visit(*this, 0);
  // Rows of other ranks are read about two million values at a time, to bound the memory used.
  const auto read_through = [&, most = (Index{1} << 21) / width() + 1](Index first, Index end) {
    for (; first < end; first += most)
      visit(shard->read(first, std::min(first + most, end)), first);
  };
  read_through(0, shard->first);
  visit(shard->held, shard->first);
  read_through(shard->first + shard->held.rows, rows);
}

void Dataset::for_each_row(const std::function<void(const Dataset&, Index, Index)>& visit) const {
  Index row = 0;
  stored().for_each_block([&](const Dataset& block, Index first) {
    for (; row < rows && stored_row(row) < first + block.rows; ++row)
      visit(block, stored_row(row) - first, row);
  });
}

bool fits_bytes(const Dataset& data) {
  return std::ranges::all_of(data.numbers, [](float value) {
    return value >= 0 && value <= 255 && value == static_cast<float>(static_cast<int>(value));
  });
}

void store_compactly(Dataset& data) {
  if (data.numbers.empty() || data.sparse() || !fits_bytes(data)) return;
  data.bytes.assign(data.numbers.begin(), data.numbers.end());
  data.numbers = Pages<float>();
}

void store_as_numbers(Dataset& data) {
  if (data.bytes.empty()) return;
  data.numbers.assign(data.bytes.begin(), data.bytes.end());
  data.bytes = Pages<std::uint8_t>();
}

std::vector<Index> row_numbers(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace nestgrad
