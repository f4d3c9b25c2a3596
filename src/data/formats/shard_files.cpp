#include "data/formats/shard_files.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/file_access.h"
#include "base/text.h"
#include "data/image/folder_listing.h"
#include "data/image/image_file.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the extension of a table's file, below that of any compression, or "" for another file.
/// Names that start with an underscore are the bookkeeping of Spark and its kin.
std::string table_extension(const std::string& file) {
  Path name = lower_case(Path(file).filename().string());
  if (name.string().starts_with('_') || name.stem() == "readme") return {};
  if (is_one_of(name.extension().string(), {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"})) {
    name = name.stem();
  }
  std::string extension = name.extension();
  const bool is_table = is_one_of(
      extension, {".csv", ".tsv", ".txt", ".data", ".dat", ".parquet", ".pq", ".feather", ".arrow",
                  ".xlsx", ".json", ".jsonl", ".ndjson", ".arff", ".svm", ".libsvm"});
  return is_table ? extension : "";
}

/// Decodes the %XX with which a partition's folder escapes a character.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char code = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, code, 16).ptr == &text[i + 2] + 1;
    plain += is_escape ? static_cast<char>(code) : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

/// `varying` is the end of the path, which the user did not write out.
ShardFile with_partition(const std::string& path, const Path& varying) {
  ShardFile shard{path, {}, path};
  for (const std::string folder : varying.parent_path()) {
    const std::size_t equals = folder.find('=');
    if (equals == std::string::npos) continue;
    const std::string value = unescaped(folder.substr(equals + 1));
    shard.partition.emplace_back(folder.substr(0, equals),
                                 value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
  }
  return shard;
}

std::vector<ShardFile> shards_matching(const std::string& pattern) {
  // The folders that exist as they are written may have brackets in their names.
  std::size_t literal = pattern.size();
  do {
    literal = literal < 2 ? 0 : pattern.rfind('/', literal - 2) + 1;
  } while (literal > 0 && !file_exists(pattern.substr(0, literal)));
  if (pattern.find_first_of("*?[", literal) == std::string::npos) return {};
  std::string escaped;
  for (const char letter : pattern.substr(0, literal)) {
    escaped += letter == '/' ? std::string("/") : std::string{'\\', letter};
  }
  glob_t found{};
  glob((escaped + pattern.substr(literal)).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<ShardFile> shards;
  for (std::size_t i = 0; i < found.gl_pathc; ++i) {
    const std::string file = found.gl_pathv[i];
    if (Path(file).filename().string().starts_with('_')) continue;
    shards.push_back(with_partition(file, file.substr(literal)));
  }
  globfree(&found);
  if (shards.empty()) throw InputError("no file matches " + pattern);
  return shards;
}

std::vector<ShardFile> shards_below(const std::string& folder, bool are_sources,
                                    const Notify& notify) {
  const std::vector<std::string> files = list_folder(folder).files;
  if (std::ranges::any_of(files, is_named_as_image)) return {};
  std::vector<std::string> tables, others;
  for (const std::string& file : files) {
    if (!table_extension(file).empty()) {
      tables.push_back(file);
    } else if (!Path(file).filename().string().starts_with('_')) {
      others.push_back(file);
    }
  }
  if (tables.size() < others.size() / 2) return {};
  const auto some_name_has = [&](std::string_view word) {
    return std::ranges::any_of(
        tables, [&](auto& file) { return lower_case(file).find(word) != std::string::npos; });
  };
  const auto differs = [&](auto& file) {
    return !are_sources && table_extension(file) != table_extension(tables[0]);
  };
  if (std::ranges::any_of(tables, differs) ||
      (some_name_has("train") && (some_name_has("test") || some_name_has("valid")))) {
    throw InputError(fmt::format(
        "{} holds tables that do not seem to be parts of one ({}); give one of them, or a pattern "
        "in quotes, such as 'train-*.csv'",
        folder, quote_some(tables)));
  }
  if (!tables.empty() && !others.empty()) {
    notify(fmt::format("{}: skipped {} with no table: {}", folder,
                       count_of(std::ssize(others), "file"), quote_some(others)));
  }
  std::vector<ShardFile> shards;
  shards.reserve(tables.size());
  for (const std::string& file : tables) {
    shards.push_back(with_partition(Path(folder) / file, file));
    shards.back().source = Path(folder) / *Path(file).begin();
  }
  return shards;
}

}  // namespace

std::vector<ShardFile> find_shard_files(const std::string& path, bool are_sources,
                                        const Notify& notify) {
  const FileAccess watched(path);
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  if (!is_folder && file_exists(path)) return {};
  std::vector<ShardFile> shards =
      is_folder ? shards_below(path, are_sources, notify) : shards_matching(path);
  std::ranges::sort(shards, [](const ShardFile& a, const ShardFile& b) {
    return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
  });
  return shards;
}

}  // namespace nestgrad
