#include <fmt/core.h>
#include <zip.h>

#include <map>
#include <memory>

#include "base/text.h"
#include "data/formats/file_bytes.h"
#include "data/formats/numpy.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// A zip archive of .npy files, whose arrays are looked up by their names in lower case. If the
/// bytes are not a valid archive, `names` is empty.
class NpzArchive {
 public:
  NpzArchive(std::string_view bytes, std::string source) : source_(std::move(source)) {
    zip_source_t* buffer = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    zip_.reset(zip_open_from_source(buffer, ZIP_RDONLY, nullptr));
    if (!zip_) {
      zip_source_free(buffer);
      return;
    }
    for (zip_int64_t entry = 0; entry < zip_get_num_entries(zip_.get(), 0); ++entry) {
      const char* stored = zip_get_name(zip_.get(), entry, 0);
      const std::string_view name = stored != nullptr ? stored : "";
      if (!name.ends_with(".npy")) continue;
      entries_.emplace(lower_case(names.emplace_back(name.substr(0, name.size() - 4))), entry);
    }
  }

  /// Returns the first of the `wanted` names that the archive has, or "" if it has none of them.
  std::string first_of(const std::vector<std::string>& wanted) const {
    for (const std::string& name : wanted) {
      if (entries_.contains(name)) return name;
    }
    return {};
  }

  std::string place(const std::string& name) const { return source_ + ": " + quote(name); }

  /// Returns the decompressed .npy file of an array.
  std::string content(const std::string& name) const {
    const zip_int64_t entry = entries_.at(name);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
        zip_fopen_index(zip_.get(), entry, 0), zip_fclose);
    zip_stat_t stat{};
    std::string bytes;
    zip_int64_t count = -1;
    if (file && zip_stat_index(zip_.get(), entry, 0, &stat) == 0) {
      require_memory(static_cast<double>(stat.size), place(name));
      // The stated size may be wrong, and libzip verifies the checksum only at the end of the
      // entry. So this reads in pieces until the end, or until the stated size is exceeded.
      do {
        constexpr std::size_t kPiece = 1 << 20;
        const std::size_t size = bytes.size();
        bytes.resize(size + kPiece);
        count = zip_fread(file.get(), &bytes[size], kPiece);
        bytes.resize(size + std::max<zip_int64_t>(count, 0));
      } while (count > 0 && bytes.size() <= stat.size);
    }
    if (count != 0) throw InputError(place(name) + " is damaged: it cannot be unpacked");
    return bytes;
  }

  std::vector<std::string> names;

 private:
  std::string source_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::map<std::string, zip_int64_t> entries_;
};

/// Returns every combination of a stem and a part, in both orders, such as x_train and train_x.
/// With no parts, it returns the stems themselves.
std::vector<std::string> spellings(const std::vector<std::string>& stems,
                                   const std::vector<std::string>& parts) {
  if (parts.empty()) return stems;
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    for (const std::string& part : parts) {
      names.push_back(fmt::format("{}_{}", stem, part));
      names.push_back(fmt::format("{}_{}", part, stem));
    }
  }
  return names;
}

/// Returns the words by which an array's name may refer to the set that `key` configures.
std::vector<std::string> parts_for(const std::string& key) {
  if (key == "data.train") return {"train"};
  if (key == "data.validation") return {"validation", "valid", "val"};
  return {"test"};
}

}  // namespace

std::optional<Dataset> parse_npz(std::string_view bytes, const std::string& source,
                                 const std::string& key) {
  if (!bytes.starts_with("PK\3\4")) return std::nullopt;
  const NpzArchive archive(bytes, source);
  if (archive.names.empty()) {
    // A truncated archive cannot be listed, but its first entry's name follows a 30-byte header at
    // the start of the file, and shows whether it held arrays.
    if (bytes.substr(0, 300).find(".npy") == std::string_view::npos) return std::nullopt;
    throw InputError(source + " is a NumPy archive that is damaged or cut short");
  }
  if (!archive.first_of({"indptr", "format"}).empty()) {
    throw InputError(source + " is a sparse matrix of SciPy's; save it in the LIBSVM format");
  }

  const std::vector<std::string> feature_stems{"features", "x", "data", "images", "arr_0"};
  std::vector<std::string> parts = parts_for(key);
  if (archive.first_of(spellings(feature_stems, parts)).empty()) parts.clear();
  std::string name = archive.first_of(spellings(feature_stems, parts));
  if (name.empty() && archive.names.size() == 1) name = lower_case(archive.names[0]);
  if (name.empty()) {
    throw InputError(fmt::format("{} has no array named 'features', 'x' or 'x_{}', but {}", source,
                                 parts_for(key)[0], quote_some(archive.names)));
  }
  Dataset data = parse_npy(archive.content(name), archive.place(name));
  data.source = source;

  const auto categories = [&](const std::vector<std::string>& stems) -> Categories {
    const std::string found = archive.first_of(spellings(stems, parts));
    if (found.empty()) return {};
    Categories values = parse_npy_labels(archive.content(found), archive.place(found));
    if (std::ssize(values.codes) == data.rows) return values;
    throw InputError(fmt::format("{} has {}, but {} has {}", archive.place(found),
                                 count_of(std::ssize(values.codes), "value"), quote(name),
                                 count_of(data.rows, "row")));
  };
  data.labels = categories({"labels", "y", "label", "target", "targets", "arr_1"});
  data.groups = categories({"groups", "group"});
  return data;
}

}  // namespace nestgrad
