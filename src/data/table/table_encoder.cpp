#include "data/table/table_encoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/interruption.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "data/table/cells/written_date.h"
#include "data/table/content_columns.h"
#include "data/table/key_columns.h"
#include "data/table/label_column.h"
#include "data/table/levels.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

constexpr const char* kDateOrderAdvice = R"(set data.date_order to "day_first" or "month_first")";
constexpr const char* kNeedsOfText =
    "needs labels, and the model linear, an hf: model or data.encoder";

/// Lays the values of the inputs out as rows of features, and frees them.
Pages<float> rows_of_inputs(std::vector<std::vector<float>> inputs, const Columns& columns,
                            Index rows, const std::string& source) {
  constexpr Index kRowsInCache = 64;
  const std::vector<Index> starts = columns.feature_starts();
  const Index width = starts.back();
  require_memory(static_cast<double>(rows) * width * sizeof(float), source);
  Pages<float> features(rows * width, 0.0F);
  parallel_for_ranges(rows, kRowsInCache, [&](Index first, Index end) {
    interruption_point();
    for (Index input = 0; input < std::ssize(inputs); ++input) {
      const bool is_one_hot = !columns.coded && !columns.levels_of(input).empty();
      for (Index row = first; row < end; ++row) {
        const float value = inputs[input][row];
        const Index at = row * width + starts[input];
        if (!is_one_hot) {
          features[at] = value;
        } else if (value > 0) {
          features[at + static_cast<Index>(value) - 1] = 1;
        }
      }
    }
  });
  return features;
}

/// Is called for each column in turn, and runs `prepare` on threads for a few columns ahead. So
/// every column is prepared by its turn, while few prepared ones take memory.
template <class Prepare>
void prepare_ahead(Index column, Index width, const Prepare& prepare) {
  const Index ahead = 4 * thread_count();
  if (column % ahead != 0) return;
  parallel_for(std::min(ahead, width - column), [&](Index k) { prepare(column + k); });
}

}  // namespace

TableEncoder::TableEncoder(CellTable table, Columns columns, const DataOptions& options,
                           Notify notify)
    : table_(std::move(table)),
      columns_(std::move(columns)),
      options_(options),
      notify_(std::move(notify)),
      number_reader_(table_, options),
      parsed_(table_.width()) {
  read_labels_and_groups();
  if (columns_.id != Columns::kNone) table_.origin.ids = read_ids(table_.columns[columns_.id]);
  if (columns_.holdout_by != Columns::kNone)
    units_ = read_units(table_, columns_.holdout_by, options_);
  if (columns_.time != Columns::kNone) times_ = read_times(table_, columns_, options_, notify_);
}

void TableEncoder::read_labels_and_groups() {
  for (Index column = 0; column < table_.width(); ++column) {
    const Index role = columns_.roles[column];
    if (role != Columns::kLabel && role != Columns::kGroup) continue;
    (role == Columns::kLabel ? labels_ : groups_) = read_label_column(table_, column, options_);
  }
}

void TableEncoder::check_label(const std::vector<bool>& counted, Index given_rows) {
  if (labels_.empty() || !options_.needs.classes) return;
  std::vector<bool> is_used(labels_.names.size());
  for (Index row = 0; row < table_.rows; ++row) {
    if (counted[row]) is_used[labels_.codes[row]] = true;
  }
  const Index rows = std::ranges::count(counted, true), classes = std::ranges::count(is_used, true);
  const bool is_mostly_empty = 2 * rows < given_rows && options_.columns.label == kLastColumn;
  if (classes >= 2 && classes <= most_classes(rows) && !is_mostly_empty) return;
  const std::string& advice = table_.origin.label_advice = label_advice(table_, columns_);
  if (!is_mostly_empty) return;
  const Index column = std::ranges::find(columns_.roles, Columns::kLabel) - columns_.roles.begin();
  throw InputError(fmt::format(
      "{}: the last column, {}, is empty in {} of {}; if it is the label, name it with --label{}",
      table_.source, columns_.title(column), with_commas(given_rows - rows),
      count_of(given_rows, "row"), advice.empty() ? "" : ". Otherwise " + advice));
}

const Columns& TableEncoder::choose_inputs(IndexRange training, bool infers) {
  is_first_file_ = true;
  std::vector<bool> counted(table_.rows);
  std::fill(counted.begin() + training.first, counted.begin() + training.end, true);
  for (const BadRow& bad : table_.origin.bad_rows) counted[bad.row] = false;
  const Index given_rows = std::ranges::count(counted, true);
  for (Index row = 0; row < std::ssize(labels_.codes) && options_.needs.classes; ++row) {
    if (labels_.codes[row] == Categories::kUnknown) counted[row] = false;
  }
  check_label(counted, given_rows);
  if (std::ranges::count(counted, true) == 0) counted.assign(table_.rows, true);

  if (infers) find_content_columns();
  std::map<ColumnKind, std::vector<std::string>> found;
  Index roles = 0;
  std::vector<ColumnKind> kinds(table_.width());
  for (Index column = 0; column < table_.width(); ++column) {
    prepare_ahead(column, table_.width(), [&](Index next) {
      if (columns_.roles[next] < 0) return;
      parsed_[next] = number_reader_.read(table_.columns[next], {});
      kinds[next] = kind_of(next, counted, infers);
    });
    if (columns_.roles[column] < 0) continue;
    const Cells written = std::move(table_.columns[column]);
    const ColumnKind inferred = kinds[column];
    consider_as_key(column, written, inferred);
    const ColumnKind kind = add_inputs(column, roles, inferred, counted);
    const bool is_declared = std::ranges::count(columns_.categorical, column) > 0;
    if (kind != ColumnKind::kNumbers && !is_declared) found[kind].push_back(columns_.title(column));
    const bool is_kept = !columns_.inputs.empty() && columns_.inputs.back().role == roles;
    columns_.roles[column] = is_kept ? roles++ : Columns::kIgnored;
    if (!is_kept) parsed_[column] = {};
  }
  mention_kinds(found);
  if (roles == 0) {
    throw InputError(table_.source + " has no column of features" +
                     (found.contains(ColumnKind::kFreeText) && !takes_text()
                          ? std::string("; text ") + kNeedsOfText
                          : ""));
  }
  if (!columns_.has_levels()) columns_.levels.clear();
  return columns_;
}

void TableEncoder::consider_as_key(Index column, const Cells& written, ColumnKind kind) {
  const std::string name = columns_.names.empty() ? "" : columns_.names[column];
  if (options_.needs.classes && options_.columns.holdout_by.empty() &&
      is_repeating_key(written, name)) {
    notify_(fmt::format(
        "{}: rows share their {}, so the scores hold only for values that training has seen; "
        "--holdout-by {} scores on new ones",
        table_.source, quote(name), shell_word(name)));
  }
  if (!options_.columns.id.empty()) return;
  const Index worth = worth_as_id(written, name, kind);
  if (worth <= worth_of_id_) return;
  worth_of_id_ = worth;
  columns_.id = column;
  table_.origin.ids = read_ids(written);
}

bool TableEncoder::takes_text() const {
  const DataNeeds& needs = options_.needs;
  return needs.classes &&
         (needs.takes_sparse || options_.may_encode() || needs.module_reads_text());
}

void TableEncoder::find_content_columns() {
  const DataNeeds& needs = options_.needs;
  if (!columns_.texts.empty() && !takes_text())
    throw InputError(std::string("data.text ") + kNeedsOfText);
  if (!columns_.texts.empty() && !columns_.images.empty()) {
    throw InputError("data.text and data.images cannot be used together");
  }
  // Names and addresses have a few words too, and are rarely worth a model for text.
  const double fewest_words = columns_.role_count() <= 2 ? 2 : 6;
  const bool searches = columns_.texts.empty() && columns_.images.empty() && needs.classes &&
                        needs.embedding != DataNeeds::Embedding::kAlways &&
                        !options_.has_first_rules();
  std::vector<std::vector<std::string>> samples(table_.width());
  for (Index column = 0; searches && column < table_.width(); ++column) {
    prepare_ahead(column, table_.width(),
                  [&](Index next) { samples[next] = sample_of(table_.columns[next]); });
    const std::vector<std::string> sample = std::move(samples[column]);
    if (columns_.roles[column] < 0 || std::ranges::count(columns_.categorical, column) > 0)
      continue;
    if (are_image_paths(sample)) {
      const Path folder = Path(table_.origin.part_of(table_.source, 0).path).parent_path();
      if (std::ranges::none_of(sample, [&](auto& path) { return file_exists(folder / path); })) {
        notify_(
            fmt::format("{}: {} names images, but there is no {}; paths are relative to the table",
                        table_.source, columns_.describe(column), (folder / sample[0]).string()));
      } else if (columns_.images.empty()) {
        columns_.images = {column};
      }
    } else if (takes_text() && is_free_text(sample, fewest_words)) {
      columns_.texts.push_back(column);
    }
  }
  if (!columns_.images.empty()) columns_.texts.clear();
  if (!columns_.texts.empty() || !columns_.images.empty()) columns_.coded = false;
}

ColumnKind TableEncoder::kind_of(Index column, const std::vector<bool>& counted,
                                 bool infers) const {
  const auto is_in = [&](const std::vector<Index>& list) {
    return std::ranges::count(list, column) > 0;
  };
  if (is_in(columns_.images)) return ColumnKind::kImages;
  if (!columns_.images.empty() && !options_.may_encode()) return ColumnKind::kBesidePixels;
  if (is_in(columns_.texts)) return ColumnKind::kText;
  if (is_in(columns_.categorical)) return ColumnKind::kCategories;
  if (is_in(columns_.dates)) return ColumnKind::kDates;
  if (is_in(columns_.numeric) || !infers) return ColumnKind::kNumbers;
  const std::string name = columns_.names.empty() ? "" : columns_.names[column];
  const ColumnKind kind = infer_kind(parsed_[column], name, columns_.roles[column] == 0, counted,
                                     options_.has_first_rules());
  // A problem without classes compares features in their own units, where days would dominate.
  if (kind == ColumnKind::kDates && !options_.needs.classes) return ColumnKind::kUnusedDates;
  const bool is_nominal = std::ranges::count(table_.declared_categorical, name) > 0;
  return is_nominal && kind != ColumnKind::kConstant ? ColumnKind::kCategories : kind;
}

ColumnKind TableEncoder::add_inputs(Index column, Index role, ColumnKind kind,
                                    const std::vector<bool>& counted) {
  using Part = Columns::Part;
  const NumberColumn& cells = parsed_[column];
  Spelling spelling = cells.spelling;
  const auto add = [&](Part part, std::vector<std::string> levels) {
    columns_.inputs.push_back({role, part, spelling});
    columns_.levels.push_back(std::move(levels));
  };
  if (kind == ColumnKind::kNumbers) add(Part::kValue, {});
  if (kind == ColumnKind::kText) add(Part::kText, {});
  if (kind == ColumnKind::kImages) add(Part::kImage, {});
  if (kind == ColumnKind::kCategories) {
    add(Part::kValue, choose_levels(categories_of(column), counted, columns_.coded));
  }
  if (kind != ColumnKind::kDates) return kind;

  const DateColumn dates(cells, options_.table.date_order, DateOrder::kDetect);
  const bool is_declared = std::ranges::count(columns_.dates, column) > 0;
  if (dates.doubtful_row && !is_declared) {
    remark(fmt::format("{}, which may have its day or its month first; to use the column, {}",
                       cell_text(column, *dates.doubtful_row), kDateOrderAdvice));
    return ColumnKind::kUnusedDates;
  }
  spelling.date_order = dates.proven;
  const std::vector<Part> parts = useful_parts(dates, counted, labels_.codes, is_declared);
  for (const Part part : parts) {
    add(part, part == Part::kAge ? std::vector<std::string>()
                                 : choose_levels(levels_in(dates.part(part)), counted, false));
  }
  if (parts.empty() && is_declared) dates_of(column, spelling);  // This says why it has none.
  return parts.empty() ? ColumnKind::kRowNumbers : kind;
}

void TableEncoder::mention_kinds(
    const std::map<ColumnKind, std::vector<std::string>>& found) const {
  using enum ColumnKind;
  const std::map<ColumnKind, const char*> uses{{kCategories, "categories"},
                                               {kDates, "dates"},
                                               {kText, "text"},
                                               {kImages, "paths of images"}};
  const std::map<ColumnKind, const char*> reasons{{kIdentifiers, "identifiers"},
                                                  {kRowNumbers, "row numbers"},
                                                  {kFreeText, "names or free text"},
                                                  {kConstant, "empty or constant"},
                                                  {kUnusedDates, "dates"}};
  for (auto [kind, columns] : found) {
    constexpr std::size_t kMostNamed = 12;
    if (columns.size() > kMostNamed) {
      columns[kMostNamed] = fmt::format("and {} more", columns.size() - kMostNamed);
      columns.resize(kMostNamed + 1);
    }
    const std::string names = (columns.size() > 1 ? "columns " : "column ") + join(columns);
    if (uses.contains(kind)) {
      notify_(fmt::format("{}: found {} in {}", table_.source, uses.at(kind), names));
    } else if (kind == kBesidePixels) {
      notify_(
          fmt::format("{}: left out {}, since only data.encoder joins images with other columns",
                      table_.source, names));
    } else {
      const std::string id = columns_.id == Columns::kNone ? "" : columns_.title(columns_.id);
      notify_(fmt::format(
          "{}: left out {}, as {}; {}data.numeric, data.categorical or data.{} keeps a column",
          table_.source, names, reasons.at(kind),
          std::ranges::count(columns, id) > 0 ? "lists of rows give " + id + " as their id; " : "",
          kind == kFreeText ? "text" : "dates"));
    }
  }
}

Categories TableEncoder::categories_of(Index column) const {
  return levels_in(parsed_[column], options_.has_first_rules());
}

std::vector<float> TableEncoder::numbers_of(Index column, const std::string& trained_unit) {
  const NumberColumn& cells = parsed_[column];
  const StrayTexts strays(cells);
  if (!strays.are_tolerable(is_first_file_ ? 0.05 : 0.2)) {
    throw InputError(
        fmt::format("{}, and {} more that are not numbers; data.missing marks a value as missing, "
                    "data.categorical takes a column for categories, and data.ignore leaves it out",
                    cell_text(column, strays.first_word), count_of(strays.words - 1, "cell")));
  }
  if (cells.units.size() > 1) {
    throw InputError(fmt::format(
        "{}, but also {}; give its numbers one unit, or name it in data.categorical or data.ignore",
        cell_text(column, cells.units[1].row), quote(cells.cells.at(cells.units[0].row))));
  }
  if (!cells.units.empty() && !trained_unit.empty() && cells.units[0].name != trained_unit) {
    throw InputError(fmt::format("{}, but the training rows have the unit {}",
                                 cell_text(column, cells.units[0].row), quote(trained_unit)));
  }
  const auto exceeds_one = [](double value) { return std::abs(value) > 1; };
  if (trained_unit == "%" && cells.units.empty() &&
      std::ranges::none_of(cells.values(), exceeds_one)) {
    remark(fmt::format("{}: {} has no percent signs, unlike the training rows; 0.5 is read as 0.5%",
                       table_.source, columns_.describe(column)));
  }
  if (cells.doubt) {
    const std::string cell = cell_text(column, cells.doubt->row);
    constexpr const char* kAdvice = R"(data.decimal = "point" or "comma" names the decimal mark)";
    if (cells.doubt->matters) {
      throw InputError(fmt::format("{}, whose mark may be a decimal one or separate thousands; {}",
                                   cell, kAdvice));
    }
    remark(fmt::format("{}, which is read as {}; {}", cell, cells.values()[cells.doubt->row],
                       kAdvice));
  }
  if (strays.count > 0 && options_.needs.time_series) {
    cells.cells.for_each([&](Index row, std::string_view cell) {
      if (!cells.has_text(row) || !std::isinf(static_cast<float>(parse_number(cell).value_or(0))))
        return;
      throw InputError(cell_text(column, row) +
                       ", which no price or return can be; data.missing marks a value as missing");
    });
  }
  if (strays.count > 0) {
    remark(fmt::format(
        "{}: {} of {} {} as missing, from here on: {}", table_.place(strays.first),
        count_of(strays.count, "cell"), columns_.describe(column),
        strays.count == 1 ? "is not a number, and counts" : "are not numbers, and count",
        quote_some(strays.examples)));
  }
  return {cells.values().begin(), cells.values().end()};
}

DateColumn TableEncoder::dates_of(Index column, const Spelling& trained) {
  DateColumn dates(parsed_[column], options_.table.date_order, trained.date_order);
  if (dates.doubtful_row) {
    throw InputError(fmt::format("{}, which may have its day or its month first; {}",
                                 cell_text(column, *dates.doubtful_row), kDateOrderAdvice));
  }
  if (dates.strays == 0) return dates;
  const std::string fault = cell_text(column, dates.first_stray) + ", which is not a date";
  if (dates.strays > 3 &&
      std::ranges::all_of(dates.seconds, [](double x) { return std::isnan(x); })) {
    throw InputError(fault + "; write it as 2024-01-31");
  }
  remark(
      fmt::format("{}; such cells count as missing ({} in all)", fault, with_commas(dates.strays)));
  return dates;
}

/// Several columns of text are joined in the order of the training file.
void TableEncoder::keep_content(Index column, Columns::Part part) {
  std::vector<std::string>& kept = part == Columns::Part::kText ? texts_ : image_paths_;
  kept.resize(table_.rows);
  parsed_[column].cells.for_each([&](Index row, std::string_view cell) {
    if (!is_missing_mark(cell)) kept[row].append(kept[row].empty() ? "" : "\n").append(cell);
  });
}

std::vector<std::vector<float>> TableEncoder::input_values() {
  std::vector<std::vector<float>> values(columns_.input_count());
  std::vector<std::string> with_others;
  parallel_for(is_first_file_ ? 0 : table_.width(), [&](Index column) {
    if (columns_.roles[column] < 0) return;
    const Index input = columns_.inputs_of(columns_.roles[column]).first;
    parsed_[column] =
        number_reader_.read(std::move(table_.columns[column]), columns_.input(input).spelling);
  });
  std::vector<Index> in_order = row_numbers(table_.width());
  std::ranges::stable_sort(in_order, {}, [&](Index column) { return columns_.roles[column]; });
  for (const Index column : in_order) {
    if (columns_.roles[column] < 0) continue;
    const IndexRange own = columns_.inputs_of(columns_.roles[column]);
    const Spelling trained = columns_.input(own.first).spelling;
    std::optional<DateColumn> dates;
    for (Index k = own.first; k < own.end; ++k) {
      const Columns::Input input = columns_.input(k);
      const std::span<const std::string> levels = columns_.levels_of(k);
      if (input.part == Columns::Part::kText || input.part == Columns::Part::kImage) {
        keep_content(column, input.part);
        values[k].resize(table_.rows);
      } else if (input.part != Columns::Part::kValue) {
        if (!dates) dates = dates_of(column, trained);
        const std::vector<double> part = dates->part(input.part);
        values[k] = levels.empty() ? std::vector<float>(part.begin(), part.end())
                                   : level_numbers(levels_in(part), levels);
      } else if (levels.empty()) {
        values[k] = numbers_of(column, trained.unit);
      } else {
        values[k] = level_numbers(categories_of(column), levels);
        Index others = std::ranges::count(values[k], 0);
        for (const BadRow& bad : table_.origin.bad_rows) others -= values[k][bad.row] == 0 ? 1 : 0;
        if (others > 0)
          with_others.push_back(count_of(others, "cell") + " of " + columns_.describe(column));
      }
    }
    parsed_[column] = {};
  }
  if (!with_others.empty()) {
    notify_(fmt::format("{}: a category that is rare or new counts as none, in {}", table_.source,
                        join(with_others)));
  }
  return values;
}

Dataset TableEncoder::encode() {
  std::vector<std::vector<float>> inputs = input_values();
  table_.columns = {};
  Dataset data;
  data.source = table_.source;
  data.rows = table_.rows;
  data.shape = {columns_.feature_starts().back()};
  data.numbers = rows_of_inputs(std::move(inputs), columns_, data.rows, data.source);
  data.labels = std::move(labels_);
  data.groups = std::move(groups_);
  data.units = std::move(units_);
  data.times = std::move(times_);
  data.origin = std::move(table_.origin);
  if (columns_.id != Columns::kNone) {
    const bool is_named = !columns_.names.empty() && !columns_.names[columns_.id].empty();
    data.origin.id_name = is_named ? columns_.names[columns_.id] : "id";
  }
  data.texts = std::move(texts_);
  data.files = std::move(image_paths_);
  return data;
}

std::string TableEncoder::cell_text(Index column, Index row) const {
  return fmt::format("{}: {} holds {}", table_.place(row), columns_.describe(column),
                     quote(parsed_[column].cells.at(row)));
}

void TableEncoder::remark(const std::string& notice) {
  constexpr Index kMostRemarks = 10;
  if (++remarks_ <= kMostRemarks) notify_(notice);
  if (remarks_ == kMostRemarks + 1)
    notify_(table_.source + ": further columns have such cells too");
}

}  // namespace nestgrad
