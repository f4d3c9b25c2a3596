#include "problems/hyperclean/suspects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "data/image/thumbnail.h"
#include "data/table/cells/written_date.h"
#include "data/table/relabel.h"
#include "model/prediction/scores.h"
#include "problems/row_table.h"

namespace nestgrad {
namespace {

constexpr Index kMostFeaturesShown = 8;

/// Calls `take(name, text)` for the first few inputs of a table's row. A date is shown once, whole.
template <class Take>
void for_each_cell(const Dataset& row, const Schema& schema, const Take& take) {
  const Columns& columns = schema.columns;
  const std::vector<Index> starts = columns.feature_starts();
  const std::vector<std::string> names = columns.input_names();
  for (Index k = 0; k < std::ssize(names) && columns.input(k).role < kMostFeaturesShown; ++k) {
    const Columns::Input input = columns.input(k);
    if (k > 0 && input.role == columns.input(k - 1).role) continue;
    const auto levels = columns.levels_of(k);
    const float first = schema.was_filled(row, 0, starts[k]) ? NAN : row.at(0, starts[k], 0);
    std::string name = columns.names.empty() ? "column " + names[k] : names[k];
    std::string text = levels.empty() && !std::isnan(first) ? fmt::format("{:.6g}", first) : "";
    if (input.part == Columns::Part::kAge) {
      name.erase(name.rfind(" ("));
      if (!text.empty()) text = iso_date(std::floor(first) * kSecondsInADay);
    }
    for (Index level = 0; level < std::ssize(levels); ++level) {
      const bool is_own = columns.coded ? first == static_cast<float>(level + 1)
                                        : row.at(0, starts[k] + level, 0) == 1;
      if (is_own) text = levels[level];
    }
    take(name, text);
  }
}

}  // namespace

Suspects::Suspects(const Examples& noisy, const LabelJudgement& found, ConstView<float> x)
    : noisy_(noisy),
      found_(found),
      classes_(noisy.data->labels.names),
      weights_(x.size()),
      order_(highest_first(found.scores)) {
  std::ranges::transform(x, weights_.begin(), sigmoid<float>);
}

std::string Suspects::csv() const {
  std::vector<std::string> cells;
  for (const std::string& name : classes_) cells.push_back(csv_cell(name));
  return row_table(*noisy_.data, "label,suggested_label,weight,score", order_, [&](Index row) {
    return fmt::format("{},{},{},{}", cells[noisy_.labels[row]], cells[found_.suggested[row]],
                       weights_[row], found_.scores[row]);
  });
}

std::vector<Findings::File> Suspects::files(const Data& data) const {
  std::optional<RelabelledTable> table = relabelled_table(data, found_.suggested);
  if (!table) {
    table = {row_table(data.train, "label", row_numbers(data.train.rows),
                       [&](Index row) { return csv_cell(classes_[found_.suggested[row]]); })};
  }
  std::vector<Findings::File> files{{"suspects.csv", csv()}};
  files.push_back({"cleaned.csv", std::move(table->csv)});
  if (!table->typed.empty())
    files.push_back({"cleaned" + table->extension, std::move(table->typed)});
  return files;
}

std::string Suspects::summary() const {
  constexpr Index kShown = 5;
  const Dataset& data = *noisy_.data;
  std::string first_few;
  Index shown = 0;
  for (const Index row : order_) {
    if (found_.suggested[row] == noisy_.labels[row]) continue;
    if (++shown > kShown) break;
    first_few += fmt::format(
        "  {} is labelled {}, but looks like {}\n",
        data.files.empty() ? fmt::format("row {}", data.number_of(row)) : quote(data.files[row]),
        quote(classes_[noisy_.labels[row]]), quote(classes_[found_.suggested[row]]));
  }
  return estimate() + (shown > 0 ? "\nThe most suspect:\n" : "\n") + first_few;
}

std::string Suspects::estimate() const {
  using enum LabelJudgement::Doubt;
  const std::string labels = count_of(std::ssize(order_), "training label");
  if (found_.doubt == kWeakModel) {
    return fmt::format(
        "The model is too weak to judge the {}, so there is no estimate of how many are wrong, and "
        "cleaned.csv changes none.",
        labels);
  }
  const auto changed = std::ranges::count_if(
      order_, [&](Index row) { return found_.suggested[row] != noisy_.labels[row]; });
  const auto [low, high] = found_.range.value_or(std::pair(0.0, 0.0));
  const std::string range = fmt::format("{:.1f}% to {:.1f}%", 100 * low, 100 * high);
  std::string text =
      found_.doubt == kOverlap
          ? fmt::format(
                "The classes overlap, and the data cannot tell that from wrong labels: "
                "anything from {} of the {} may be wrong.",
                range, labels)
          : fmt::format("About {:.1f}% of the {} look wrong{}.", 100 * found_.share, labels,
                        found_.range ? " (" + range + ")" : "");
  text += fmt::format(" cleaned.csv changes those that the evidence gives another class: {}.",
                      with_commas(changed));
  if (found_.doubt == kExceptions) {
    text +=
        "\nSo few rows could also be real exceptions, so check the top of suspects.csv yourself.";
  }
  if (found_.doubt == kFewRows) {
    text +=
        "\nOn so few rows the model learns some wrong labels, so the true share may be far higher.";
  }
  return text + shrunken_classes();
}

std::string Suspects::shrunken_classes() const {
  constexpr std::size_t kMostNamed = 5;
  std::vector<Index> before(classes_.size()), after(classes_.size());
  for (const std::int32_t label : noisy_.labels) ++before[label];
  for (const Index label : found_.suggested) ++after[label];
  std::vector<std::string> shrunken, lost;
  for (std::size_t c = 0; c < classes_.size(); ++c) {
    if (before[c] > 0 && after[c] == 0) {
      lost.push_back(classes_[c]);
    } else if (20 * after[c] < 19 * before[c]) {
      shrunken.push_back(fmt::format("{} from {} to {}", quote(classes_[c]),
                                     count_of(before[c], "row"), with_commas(after[c])));
    }
  }
  if (shrunken.size() > kMostNamed + 1) {
    shrunken[kMostNamed] = fmt::format("and {} more classes", shrunken.size() - kMostNamed);
    shrunken.resize(kMostNamed + 1);
  }
  std::string text = shrunken.empty() ? "" : "\nThat shrinks " + join(shrunken) + '.';
  if (lost.empty()) return text;
  return text + fmt::format("\nNo row keeps the label {}, which may just be too rare to learn.",
                            quote_some(lost));
}

ReportFigure Suspects::figure(const Schema& schema) const {
  const Dataset& data = *noisy_.data;
  const bool images = data.shape.size() > 1;
  ReportFigure table{
      ReportFigure::Kind::kTable,
      "The most suspect rows",
      estimate() + " The score is the chance that a label is wrong; suspects.csv has every row.",
      {data.files.empty() ? "row" : "file", "label", "if wrong, likeliest", "score"}};
  for (const Index row :
       std::span(order_).first(std::min<std::size_t>(order_.size(), images ? 32 : 20))) {
    table.texts.insert(table.texts.end(),
                       {data.files.empty() ? std::to_string(data.number_of(row)) : data.files[row],
                        classes_[noisy_.labels[row]], classes_[found_.alternatives[row]],
                        fmt::format("{:.3f}", found_.scores[row])});
    if (images) {
      table.pictures.push_back(thumbnail(data, row));
    } else if (!data.sparse() && !data.external && !data.has_content()) {
      for_each_cell(data.features_of(row), schema,
                    [&](const std::string& name, const std::string& text) {
                      if (row == order_[0]) table.headings.push_back(name);
                      table.texts.push_back(text);
                    });
    }
  }
  return table;
}

}  // namespace nestgrad
