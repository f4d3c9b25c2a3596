#include "data/source_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/file_access.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns one spelling for all paths of a file.
Path identity_of(const std::string& path) {
  const FileAccess watched(path);
  std::error_code error;
  const Path real = std::filesystem::canonical(path, error);
  return error || path.starts_with("/proc/") ? Path(path) : real;
}

/// Adds the parts that one path stands for. If it `is_one_source`, a folder's tables are all of it.
void add_parts(const std::string& path, bool is_one_source, bool are_sources,
               std::vector<ShardFile>& parts, const Notify& notify) {
  const std::vector<ShardFile> found = find_shard_files(path, are_sources, notify);
  if (found.empty()) parts.push_back({path, {}, path});
  for (const ShardFile& part : found) {
    // A pattern may match folders, of tables or of images.
    std::vector<ShardFile> below = find_shard_files(part.path, are_sources, notify);
    if (below.empty()) below = {part};
    for (ShardFile& own : below) {
      own.source = is_one_source ? path : part.source;
      parts.push_back(std::move(own));
    }
  }
}

/// Returns the last `depth` names of a source's path.
std::string tail_of(Path path, Index depth, bool keeps_extension) {
  if (!path.has_filename()) path = path.parent_path();
  if (std::error_code ignored; !keeps_extension && !std::filesystem::is_directory(path, ignored)) {
    if (is_one_of(lower_case(path.extension().string()), {".gz", ".bz2", ".xz", ".zst", ".lz4"}))
      path.replace_extension();
    path.replace_extension();
  }
  Path tail = path.filename();
  for (; depth > 1 && path.has_relative_path(); --depth) {
    path = path.parent_path();
    tail = path.filename() / tail;
  }
  return composed(decode_text(tail.string(), quote(tail.string())));
}

/// Returns a different name for each of the different paths.
std::map<std::string, std::string> shortest_names(const std::set<std::string>& paths) {
  constexpr Index kDeepest = 64;
  std::map<std::string, Index> whole_stems;
  for (const std::string& path : paths) ++whole_stems[tail_of(path, kDeepest, false)];
  std::map<std::string, std::string> names;
  std::set<std::string> open = paths;
  for (Index depth = 1; !open.empty() && depth <= kDeepest; ++depth) {
    std::map<std::string, Index> uses;
    for (const std::string& path : open)
      names[path] = tail_of(path, depth, whole_stems[tail_of(path, kDeepest, false)] > 1);
    for (const auto& [path, name] : names) ++uses[name];
    std::erase_if(open, [&](const std::string& path) { return uses[names[path]] == 1; });
  }
  return names;
}

}  // namespace

bool files_are_groups(const DataOptions& options) {
  return options.needs.training_groups && options.columns.group.empty();
}

std::vector<ShardFile> find_parts(const DataSource& source, const DataOptions& options,
                                  const Notify& notify) {
  const bool are_sources = files_are_groups(options);
  const bool is_list = source.paths.size() > 1 || !source.names.empty();
  if (!is_list && find_shard_files(source.path, are_sources, ignore_notice).empty()) return {};
  std::vector<ShardFile> parts;
  for (const std::string& path : is_list ? source.paths : std::vector{source.path}) {
    add_parts(path, is_list && (file_exists(path) || !source.names.empty()), are_sources, parts,
              notify);
  }
  std::set<Path> seen;
  for (const ShardFile& part : parts) {
    if (!seen.insert(identity_of(part.path)).second)
      throw InputError(fmt::format("{} is given twice in {}", part.path, source.key));
  }
  for (const DataSource* other : {&options.validation, &options.test}) {
    if (source.key != options.train.key || other->path.empty() || !source.rows.empty() ||
        !seen.contains(identity_of(other->path)))
      continue;
    notify(fmt::format("{} is {}, and also one of the training files, which flatters its scores",
                       other->path, other->key));
  }
  return parts;
}

std::vector<ShardFile> listed_sources(const DataSource& source) {
  std::vector<ShardFile> parts;
  parts.reserve(source.paths.size());
  for (const std::string& path : source.paths) parts.push_back({path, {}, path});
  return parts;
}

std::vector<std::string> names_of_sources(const DataSource& source,
                                          const std::vector<ShardFile>& parts) {
  std::set<std::string> paths;
  for (const ShardFile& part : parts) paths.insert(part.source);
  std::map<std::string, std::string> name_of_path;
  if (source.names.empty()) name_of_path = shortest_names(paths);
  for (std::size_t k = 0; k < source.names.size(); ++k)
    name_of_path[source.paths[k]] = source.names[k];
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const ShardFile& part : parts) names.push_back(name_of_path.at(part.source));
  return names;
}

Categories groups_of_parts(const DataSource& source, const std::vector<ShardFile>& parts,
                           const std::vector<Origin::Part>& starts, Index rows) {
  const std::vector<std::string> names = names_of_sources(source, parts);
  Categories groups{names, {}};
  std::set<std::string> filled;
  for (std::size_t k = 0, part = 0; k < starts.size(); ++k, ++part) {
    while (parts[part].path != starts[k].path) ++part;
    const Index end = k + 1 < starts.size() ? starts[k + 1].first_row : rows;
    groups.codes.resize(end, static_cast<std::int32_t>(part));
    filled.insert(names[part]);
  }
  for (std::size_t part = 0; part < parts.size() && source.key == "data.train"; ++part) {
    if (!filled.contains(names[part]))
      throw InputError(parts[part].source + " has no rows; leave that source out");
  }
  rename(groups, [](std::string_view name) { return std::string(name); });
  recode(groups, names_in_use(groups));
  return groups;
}

void refuse_emptied_groups(const Dataset& data) {
  if (data.origin.parts.empty()) return;
  const std::vector<std::vector<Index>> rows = data.groups.rows_by_name();
  for (std::size_t code = 0; code < rows.size(); ++code) {
    if (!rows[code].empty()) continue;
    throw InputError(fmt::format("the source {} has no row that can be read and has a label",
                                 quote(data.groups.names[code])));
  }
}

}  // namespace nestgrad
