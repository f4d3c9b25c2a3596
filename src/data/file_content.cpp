#include "data/file_content.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/unicode.h"
#include "data/arrow/arrow_table.h"
#include "data/formats/file_bytes.h"
#include "data/formats/idx.h"
#include "data/formats/image_records.h"
#include "data/formats/libsvm.h"
#include "data/formats/numpy.h"
#include "data/formats/signatures.h"
#include "data/table/formats/arff.h"
#include "data/table/formats/csv.h"
#include "data/table/formats/json_lines.h"
#include "data/table/formats/xlsx.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::string encoding_for(std::string_view bytes, const TableRequest& request) {
  const std::string& given = request.options.table.encoding;
  if (!given.empty() && request.is_first_file) return given;
  std::string detected = detect_encoding(bytes);
  if (detected.starts_with("UTF")) return detected;
  return !given.empty() ? given : request.options.has_first_rules() ? kWesternEncoding : detected;
}

FileContent parse_text(std::string bytes, const std::string& path, const TableRequest& request) {
  const std::string encoding = encoding_for(bytes, request);
  const bool is_plain = is_ascii(bytes) && request.options.table.encoding.empty();
  const std::size_t size_as_saved = bytes.size();
  std::string text =
      is_plain ? std::move(bytes) : to_utf8(std::exchange(bytes, {}), encoding, path);
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    throw InputError(fmt::format(
        "{} is not text (line {} has a NUL byte), nor in another format that nestgrad reads; if it "
        "is UTF-16, say so in data.encoding",
        path, std::count(text.data(), &text[nul], '\n') + 1));
  }
  // DOS programs end a text file with Ctrl-Z.
  if (text.ends_with('\x1A')) text.pop_back();
  if (!is_plain && !encoding.starts_with("UTF") && request.options.table.encoding.empty()) {
    request.notify(
        fmt::format("{}: read as {}; data.encoding names another encoding", path, encoding));
  }
  if (is_libsvm(text)) return {.libsvm = parse_libsvm(text, path, request.options.bad_rows)};
  CellTable table = (is_arff(text)   ? parse_arff
                     : is_json(text) ? parse_json
                                     : parse_csv)(text, path, request);
  table.origin.format += ", in " + (is_plain ? "UTF-8" : encoding);
  table.from_spreadsheet = text.size() != size_as_saved;
  return {.table = std::move(table)};
}

FileContent parse_bytes(std::string bytes, const std::string& path, const std::string& key,
                        const TableRequest& request, bool was_zipped) {
  refuse_unread_format(bytes, path);
  if (is_npy(bytes)) return {.npy = std::move(bytes)};
  if (is_parquet(bytes) || is_feather(bytes))
    return {.table = parse_arrow(bytes, path, request.notify)};
  if (is_zip(bytes)) {
    const ZipArchive zip(bytes, path);
    if (is_npz(zip)) return {.arrays = parse_npz(zip, key)};
    if (is_xlsx(zip)) return {.table = parse_xlsx(zip, request)};
    if (zip.sizes().size() == 1 && !was_zipped) {
      return parse_bytes(zip.content(zip.sizes().begin()->first), path, key, request, true);
    }
    std::vector<std::string> names;
    for (const auto& [name, size] : zip.sizes()) names.push_back(name);
    throw InputError(
        fmt::format("{} is a zip archive of {} ({}); unzip it and give the folder or file inside, "
                    "or if it is a "
                    "spreadsheet, save it as .xlsx",
                    path, count_of(std::ssize(names), "file"), quote_some(names)));
  }
  if (std::optional<Dataset> records = parse_image_records(bytes, path, request.notify)) {
    return {.arrays = std::move(records),
            .are_pictures = true,
            .labels_beside = stl_labels_beside(path)};
  }
  if (is_idx(bytes))
    return {.arrays = parse_idx(bytes, path), .labels_beside = idx_labels_beside(path)};
  return parse_text(std::move(bytes), path, request);
}

}  // namespace

std::string read_or_recall(const std::string& path, const DataOptions& options) {
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    return read_bytes(path);
  if (!options.piped->contains(path)) options.piped->emplace(path, read_bytes(path));
  return options.piped->at(path);
}

FileContent read_file_content(const std::string& path, const std::string& key,
                              const TableRequest& request) {
  require_readable_file(path);
  // This refuses a large archive before it is unpacked.
  refuse_unread_format(read_start(path, kSignatureSize), path);
  return parse_bytes(read_or_recall(path, request.options), path, key, request, false);
}

}  // namespace nestgrad
