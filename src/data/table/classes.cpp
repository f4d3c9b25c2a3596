#include "data/table/classes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/source_files.h"
#include "data/table/categories.h"
#include "data/table/cells/first_rules.h"
#include "data/table/label_column.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the sorted labels that occur in `data`. Throws an InputError if it has no labels.
std::vector<std::string> classes_of(const Dataset& data, const DataSource& source) {
  if (data.labels.empty()) {
    throw InputError(fmt::format(
        "{} has no labels; give it the training data's label column or a 'labels' dataset, or name "
        "a file of labels in {}.labels; images go in a folder for each class",
        data.source, source.key));
  }
  std::vector<std::string> names = names_in_use(data.labels);
  sort_names(names);
  return names;
}

void check_training_classes(const std::vector<std::string>& classes, const Dataset& train) {
  const std::string& advice = train.origin.label_advice;
  const std::string cure = "is data.label the right column?" + (advice.empty() ? "" : ' ' + advice);
  if (classes.size() < 2) {
    throw InputError(
        fmt::format("{} has a single class, {}; {}", train.source, quote(classes[0]), cure));
  }
  if (std::ssize(classes) > most_classes(train.rows)) {
    throw InputError(fmt::format("{} has {} in {}, so they are not classes; {}", train.source,
                                 count_of(std::ssize(classes), "different label"),
                                 count_of(train.rows, "row"), cure));
  }
}

/// Returns the labels of a validation or test set that are not among the `known` classes. Throws an
/// InputError if none of its labels is known.
std::vector<std::string> new_labels(const Dataset& data, const DataSource& source,
                                    std::vector<std::string> known) {
  const std::vector<std::string> own = classes_of(data, source);
  std::vector<std::string> sorted = known, unknown;
  std::sort(sorted.begin(), sorted.end());
  std::copy_if(own.begin(), own.end(), std::back_inserter(unknown), [&](const std::string& name) {
    return !std::binary_search(sorted.begin(), sorted.end(), name);
  });
  if (unknown.size() < own.size()) return unknown;
  throw InputError(fmt::format("the labels of {} ({}) are none of the training data's ({})",
                               data.source, quote_some(own), quote_some(known)));
}

std::string file_of(const Dataset& set, Index row) {
  return set.origin.part_of(set.source, set.number_of(row)).path;
}

/// Returns whether a small letter precedes a capital, as in "hId". Typing a word in capitals, or
/// with one at its start, never gives that.
bool has_inner_capital(std::string_view name) {
  return std::ranges::adjacent_find(name, [](char a, char b) {
           return a >= 'a' && a <= 'z' && b >= 'A' && b <= 'Z';
         }) != name.end();
}

/// Gives all labels with the same `folded_label` one spelling: the most frequent one in the first
/// set that has the label. Two training labels that are about as frequent, and that an inner
/// capital tells apart, are different classes.
void merge_spellings(Data& data, const Notify& notify) {
  const auto fold = data.options.has_first_rules() ? folded_by_first_rules : folded_label;
  // The spelling of each folded label, with its number of rows.
  std::map<std::string, std::pair<std::string, Index>> kept;
  std::set<std::string> kept_apart;
  for (Dataset* set : {&data.train, &data.validation, &data.test}) {
    std::vector<std::string>& names = set->labels.names;
    std::vector<Index> counts(names.size()), order = row_numbers(std::ssize(names));
    for (const std::int32_t code : set->labels.codes) ++counts[code];
    std::ranges::stable_sort(order, std::greater(), [&](Index code) { return counts[code]; });
    std::map<std::string, std::vector<std::string>> merged_in;
    for (const Index code : order) {
      if (counts[code] == 0) continue;
      const auto& [spelling, rows] =
          kept.try_emplace(fold(names[code]), names[code], counts[code]).first->second;
      if (set == &data.train && !data.options.has_first_rules() && 2 * counts[code] > rows &&
          (has_inner_capital(spelling) || has_inner_capital(names[code]))) {
        kept_apart.insert(names[code]);
      }
      if (kept_apart.contains(names[code])) continue;
      if (spelling != names[code]) {
        const Index row = std::ranges::find(set->labels.codes, code) - set->labels.codes.begin();
        std::vector<std::string>& merged = merged_in[file_of(*set, row)];
        if (merged.size() < 5) merged.push_back(quote(names[code]) + " as " + quote(spelling));
      }
      names[code] = spelling;
    }
    for (const auto& [file, merged] : merged_in) {
      notify(fmt::format("{}: read the label {}; data.exact_labels = true keeps such labels apart",
                         file, join(merged)));
    }
  }
}

/// Names the labels that only one of the sources' files has, since they may be spelled otherwise in
/// the rest. Throws an InputError if a source has only such labels, and there is a validation set.
void check_labels_of_sources(const Data& data, const Notify& notify) {
  constexpr Index kMostNotices = 5;
  const Dataset& train = data.train;
  if (train.origin.parts.empty() || train.groups.names.size() < 2) return;
  const std::vector<std::vector<Index>> sources = train.groups.rows_by_name();
  std::vector<std::set<std::string>> labels(sources.size());
  std::map<std::string, Index> holders;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    for (const Index row : sources[k])
      labels[k].insert(train.labels.names[train.labels.codes[row]]);
    for (const std::string& label : labels[k]) ++holders[label];
  }
  for (const std::string& label : names_in_use(data.validation.labels)) ++holders[label];
  Index notices = 0;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    std::vector<std::string> own, others;
    for (const auto& [label, count] : holders)
      (count == 1 && labels[k].contains(label) ? own : others).push_back(label);
    if (own.empty()) continue;
    const std::string fault =
        fmt::format("{} has the {} {}, which no other file has; the rest have {}",
                    file_of(train, sources[k][0]), own.size() > 1 ? "labels" : "label",
                    quote_some(own), quote_some(others));
    if (own.size() == labels[k].size() && !data.validation.empty())
      throw InputError(fault + ", so spell them alike");
    if (++notices <= kMostNotices) notify(fault);
  }
}

}  // namespace

void require_labels(const Data& data, const DataOptions& options) {
  classes_of(data.train, options.train);
  if (!data.validation.empty()) classes_of(data.validation, options.validation);
  if (!data.test.empty()) classes_of(data.test, options.test);
}

void unify_classes(Data& data, const DataOptions& options, const Notify& notify) {
  if (!options.exact_labels) merge_spellings(data, notify);
  std::vector<std::string>& classes = data.schema.classes;
  classes = classes_of(data.train, options.train);
  check_training_classes(classes, data.train);
  if (files_are_groups(options)) check_labels_of_sources(data, notify);
  if (!data.validation.empty()) {
    const auto added = new_labels(data.validation, options.validation, classes);
    if (!added.empty()) {
      notify(fmt::format("{} has labels that no training row has: {}", data.validation.source,
                         quote_some(added)));
    }
    classes.insert(classes.end(), added.begin(), added.end());
    sort_names(classes);
  }
  if (!data.test.empty()) {
    const auto unknown = new_labels(data.test, options.test, classes);
    if (!unknown.empty()) {
      notify(fmt::format("{} has labels that the model cannot learn: {}", data.test.source,
                         quote_some(unknown)));
    }
  }
  for (Dataset* set : {&data.train, &data.validation, &data.test}) recode(set->labels, classes);
}

}  // namespace nestgrad
