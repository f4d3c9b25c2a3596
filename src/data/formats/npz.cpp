#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "data/formats/numpy.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// The arrays of a zip archive, which are looked up by their names in lower case.
class NpzArchive {
 public:
  explicit NpzArchive(const ZipArchive& zip) : zip_(zip) {
    for (const auto& [file, size] : zip.sizes()) {
      if (!file.ends_with(".npy")) continue;
      files_.emplace(lower_case(names.emplace_back(file.substr(0, file.size() - 4))), file);
    }
  }

  /// Returns the first of the `wanted` names that the archive has, or "" if it has none of them.
  std::string first_of(const std::vector<std::string>& wanted) const {
    for (const std::string& name : wanted) {
      if (files_.contains(name)) return name;
    }
    return {};
  }

  std::string place(const std::string& name) const { return zip_.place(name); }
  /// Returns the .npy file of an array.
  std::string content(const std::string& name) const { return zip_.content(files_.at(name)); }

  std::vector<std::string> names;

 private:
  const ZipArchive& zip_;
  std::map<std::string, std::string> files_;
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

bool is_npz(const ZipArchive& zip) { return !NpzArchive(zip).names.empty(); }

Dataset parse_npz(const ZipArchive& zip, const std::string& key) {
  const std::string& source = zip.source();
  const NpzArchive archive(zip);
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
