#include "data/usable_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Clears `is_kept` for the bad rows, to which it adds those without a group.
void mark_bad_rows(Dataset& data, BadRowPolicy policy, std::vector<bool>& is_kept,
                   const Notify& notify) {
  std::vector<BadRow>& bad_rows = data.origin.bad_rows;
  for (const BadRow& bad : bad_rows) is_kept[bad.row - data.first_row] = false;
  for (Index row = 0; row < std::ssize(data.groups.codes); ++row) {
    if (!is_kept[row] || data.groups.codes[row] != Categories::kUnknown) continue;
    const Index number = data.number_of(row);
    reject_row({data.origin.part_of(data.source, number).path, number,
                data.place(row) + ": the group is missing"},
               policy, bad_rows);
    is_kept[row] = false;
  }
  if (bad_rows.empty()) return;
  std::ranges::sort(bad_rows, {}, &BadRow::row);
  for (BadRow& bad : bad_rows) {
    if (!data.origin.ids.empty()) bad.id = data.origin.ids[bad.row - data.first_row];
  }
  const std::string share = fmt::format("{} of {}", with_commas(std::ssize(bad_rows)),
                                        count_of(data.rows, data.files.empty() ? "row" : "image"));
  if (2 * std::ssize(bad_rows) > data.rows) {
    throw InputError(fmt::format("{}: {} cannot be read, which is too many to skip. The first: {}",
                                 data.source, share, bad_rows[0].reason));
  }
  notify(fmt::format("{}: skipped {}, as unreadable. The first: {}", data.source, share,
                     bad_rows[0].reason));
}

void mark_unlabelled_rows(const Dataset& data, std::vector<bool>& is_kept, const Notify& notify) {
  Index count = 0, first = 0;
  for (Index row = 0; row < std::ssize(data.labels.codes); ++row) {
    if (!is_kept[row] || data.labels.codes[row] != Categories::kUnknown) continue;
    is_kept[row] = false;
    if (count++ == 0) first = row;
  }
  if (count == 0) return;
  if (std::ranges::count(is_kept, true) == 0) {
    throw InputError(data.source + " has no row with a label; `nestgrad predict` scores such rows");
  }
  notify(fmt::format(
      "{}: left out {} without a label, from here on; `nestgrad predict` scores such rows too",
      data.place(first), count_of(count, "row")));
}

}  // namespace

Dataset chosen_rows(const Dataset& all, const DataSource& source) {
  const Index first = source.rows[0], end = source.rows[1];
  if (end > all.rows) {
    throw InputError(fmt::format("{}.rows = [{}, {}], but {} has {}", source.key, first, end,
                                 source.path, count_of(all.rows, "row")));
  }
  Dataset part = all.slice(first, end);
  Origin& origin = part.origin = all.origin;
  if (!origin.lines.empty())
    origin.lines = {origin.lines.begin() + first, origin.lines.begin() + end};
  if (!origin.times.empty())
    origin.times = {origin.times.begin() + first, origin.times.begin() + end};
  for (std::vector<std::string>* texts : {&origin.ids, &origin.dates}) {
    if (!texts->empty()) *texts = {texts->begin() + first, texts->begin() + end};
  }
  std::erase_if(origin.bad_rows,
                [&](const BadRow& bad) { return bad.row < first || bad.row >= end; });
  return part;
}

void keep_usable_rows(Dataset& data, const DataOptions& options, const Notify& notify) {
  std::vector<bool> is_kept(data.rows, true);
  mark_bad_rows(data, options.bad_rows, is_kept, notify);
  if (options.needs.classes) mark_unlabelled_rows(data, is_kept, notify);
  const Index first_gone = std::ranges::find(is_kept, false) - is_kept.begin();
  if (first_gone == data.rows) return;
  if (data.bytes.empty() && data.numbers.empty() && !data.sparse()) {
    throw InputError(data.place(first_gone) +
                     " lacks its label or its group, and sharded data cannot leave a row out");
  }
  data.keep_rows(is_kept);
}

std::string skipped_csv(std::initializer_list<const Dataset*> sets) {
  const std::string& id = (*sets.begin())->origin.id_name;
  std::string lines;
  for (const Dataset* set : sets) {
    for (const BadRow& bad : set->origin.bad_rows) {
      lines += fmt::format("{},{},{},{}{}\n", bad.row, csv_cell(bad.file), csv_cell(bad.reason),
                           csv_cell(bad.content), id.empty() ? "" : ',' + csv_cell(bad.id));
    }
  }
  return lines.empty() ? "" : with_input_column("row,file,reason,content", id) + '\n' + lines;
}

}  // namespace nestgrad
