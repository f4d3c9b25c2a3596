#include "data/formats/image_records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/memory.h"
#include "base/text.h"
#include "data/formats/file_bytes.h"
#include "data/formats/idx.h"
#include "data/formats/signatures.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// The layout of one data set's records, whose images have `side` x `side` pixels.
struct Format {
  std::string_view name;
  Index side;
  bool column_major;
  /// The number of label bytes in a record. Only the last is used, which in CIFAR-100 is the fine
  /// label.
  Index label_bytes;
  /// The number of classes that each label byte distinguishes.
  std::array<int, 2> classes;

  Index record_size() const { return label_bytes + 3 * side * side; }
  bool divides(std::string_view bytes) const {
    return !bytes.empty() && std::ssize(bytes) % record_size() == 0;
  }
  /// Returns whether the label bytes of every complete record are in range.
  bool has_valid_labels(std::string_view bytes) const {
    for (; std::ssize(bytes) >= record_size(); bytes.remove_prefix(record_size())) {
      for (Index i = 0; i < label_bytes; ++i) {
        if (static_cast<std::uint8_t>(bytes[i]) >= classes[i]) return false;
      }
    }
    return true;
  }
  bool fits(std::string_view bytes) const { return divides(bytes) && has_valid_labels(bytes); }
};

constexpr Format kCifar10{"CIFAR-10", 32, false, 1, {10}};
constexpr Format kCifar100{"CIFAR-100", 32, false, 2, {20, 100}};
constexpr Format kStl10{"STL-10", 96, true, 0, {}};

std::string name_without_gz(const Path& path) {
  return path.extension() == ".gz" ? path.stem() : path.filename();
}

/// Returns `path` if that file exists, or else `path` with ".gz" if that exists, or else "".
Path plain_or_gzipped(const Path& path) {
  for (const char* suffix : {"", ".gz"}) {
    Path file = path.string() + suffix;
    if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored)) return file;
  }
  return {};
}

const Format* format_by_name(const std::string& source) {
  const std::string name = name_without_gz(source);
  if (name == "train.bin" || name == "test.bin") return &kCifar100;
  if (name == "test_batch.bin" || (name.starts_with("data_batch_") && name.ends_with(".bin"))) {
    return &kCifar10;
  }
  return name.ends_with("_X.bin") ? &kStl10 : nullptr;
}

/// Returns whether the bytes could be text: they are marked as UTF-16, or their first megabyte has
/// no control characters other than white space and DOS's end-of-file mark.
bool may_be_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return true;
  return std::ranges::none_of(bytes.substr(0, 1 << 20), [](unsigned char c) {
    return c < '\t' || (c > '\r' && c < ' ' && c != '\x1A');
  });
}

/// Recognizes CIFAR by its label bytes alone, which also works for a truncated file. There must be
/// enough records, and their labels must be valid and not all equal.
const Format* format_by_labels(std::string_view bytes) {
  constexpr Index kEnoughRecords = 8;
  for (const Format* format : {&kCifar10, &kCifar100}) {
    const Index size = format->record_size(), records = std::ssize(bytes) / size;
    if (records < kEnoughRecords || !format->has_valid_labels(bytes)) continue;
    for (Index row = 1; row < records; ++row) {
      if (bytes[row * size] != bytes[0]) return format;
    }
  }
  return nullptr;
}

/// Identifies the format by the file's name if the content agrees, and otherwise by the content. It
/// may return a format that does not fit, so that `parse` can say what is wrong with the file.
const Format* format_of(std::string_view bytes, const std::string& source) {
  const Format* named = format_by_name(source);
  if (named != nullptr && named->fits(bytes)) return named;
  if (is_idx(bytes) || may_be_text(bytes)) return nullptr;
  for (const Format* format : {&kCifar10, &kCifar100}) {
    if (format->fits(bytes)) return format;
  }
  if (const Format* labelled = format_by_labels(bytes)) return labelled;
  return named == nullptr && kStl10.fits(bytes) ? &kStl10 : named;
}

/// Converts the records' colour planes to rows of height x width x channels.
Dataset parse(std::string_view bytes, const Format& format, const std::string& source) {
  const Index side = format.side, plane = side * side, size = format.record_size();
  if (!format.divides(bytes)) {
    throw InputError(fmt::format(
        "{} is cut short: {} has {} bytes to an image, but it has {} and {} over", source,
        format.name, with_commas(size), count_of(std::ssize(bytes) / size, "image"),
        count_of(std::ssize(bytes) % size, "byte")));
  }
  if (!format.has_valid_labels(bytes)) {
    throw InputError(
        fmt::format("{} is damaged: it has labels that {} has not", source, format.name));
  }
  Dataset data;
  data.source = source;
  data.rows = std::ssize(bytes) / size;
  data.shape = {side, side, 3};
  require_memory(2.0 * std::ssize(bytes), source);
  data.bytes.resize(data.rows * 3 * plane);
  CategoryBuilder labels;
  std::uint8_t* out = data.bytes.data();
  for (Index row = 0; row < data.rows; ++row) {
    const char* planes = bytes.data() + row * size + format.label_bytes;
    if (format.label_bytes > 0) labels.add_number(static_cast<int>(planes[-1]));
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < side; ++x) {
        const char* red = planes + (format.column_major ? x * side + y : y * side + x);
        for (Index channel = 0; channel < 3; ++channel) *out++ = red[channel * plane];
      }
    }
  }
  data.labels = labels.finish();
  return data;
}

}  // namespace

std::optional<Dataset> parse_image_records(std::string_view bytes, const std::string& source,
                                           const Notify& notify) {
  if (name_without_gz(source).ends_with("_y.bin") && is_stl_labels(bytes)) {
    throw InputError(source + " holds STL-10's labels; give the _X.bin file beside it");
  }
  const Format* format = format_of(bytes, source);
  if (format == nullptr) return std::nullopt;
  Dataset data = parse(bytes, *format, source);
  if (format != format_by_name(source)) {
    notify(fmt::format("{}: read as {}, judging by its size and content", source, format->name));
  }
  return data;
}

std::vector<std::string> training_records_in(const std::string& folder) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    const Path file = plain_or_gzipped(Path(folder) / name);
    if (!file.empty()) names.push_back(file.filename());
  };
  for (int batch = 1; batch <= 5; ++batch) add(fmt::format("data_batch_{}.bin", batch));
  for (const char* name : {"train.bin", "train_X.bin"}) {
    if (names.empty()) add(name);
  }
  // These are the files of CIFAR's Python versions, which get an error that says what to do.
  for (const char* name : {"data_batch_1", "train"}) {
    const Path pickle = plain_or_gzipped(Path(folder) / name);
    if (names.empty() && !pickle.empty())
      refuse_unread_format(read_start(pickle, kSignatureSize), pickle);
  }
  return names;
}

Dataset read_training_records(const std::string& folder, const std::vector<std::string>& names,
                              const Notify& notify) {
  notify(fmt::format("{}: reading {}", folder, join(names)));
  Dataset all;
  CategoryBuilder labels;
  for (const std::string& name : names) {
    const std::string file = Path(folder) / name, bytes = read_bytes(file);
    if (bytes.empty()) throw InputError(file + " is empty");
    const Format* format = format_of(bytes, file);
    Dataset part = parse(bytes, format != nullptr ? *format : *format_by_name(file), file);
    for (const std::int32_t code : part.labels.codes) labels.add(part.labels.names[code]);
    if (all.empty()) {
      all = std::move(part);
      all.bytes.reserve(all.bytes.size() * names.size());
    } else {
      all.rows += part.rows;
      all.bytes.insert(all.bytes.end(), part.bytes.begin(), part.bytes.end());
    }
  }
  all.source = folder;
  all.labels = labels.finish();
  return all;
}

bool is_stl_labels(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char label) { return label >= 1 && label <= 10; }) &&
         // Tab and line feed are the bytes 9 and 10, so blank text must be ruled out.
         bytes.find_first_not_of("\t\n") != std::string_view::npos;
}

std::string stl_labels_beside(const std::string& images) {
  if (format_by_name(images) != &kStl10) return {};
  std::string name = name_without_gz(images);
  name[name.rfind('X')] = 'y';
  return plain_or_gzipped(Path(images).parent_path() / name);
}

}  // namespace nestgrad
