#include "job/data_notes.h"

#include <algorithm>
#include <map>

#include "base/files.h"

namespace nestgrad {
namespace {

constexpr const char* kNotesName = "run/notes";

/// Recognizes the readers' notices on the encoder's progress, on its cache, and on shared memory.
bool is_about_invocation(const std::string& notice) {
  return (notice.find(": encoded ") != std::string::npos && notice.ends_with(" left")) ||
         notice.starts_with("cannot write to ") || notice.starts_with("the ranks of a node ");
}

}  // namespace

void DataNotes::add(const std::string& notice) {
  if (is_about_invocation(notice) || std::ranges::count(notes_, notice) > 0) return;
  notes_.push_back(notice);
}

void DataNotes::shorten_paths(const Data& data) {
  // A path comes before any other that it starts with.
  std::map<std::string, std::string, std::greater<>> names;
  for (const auto& [set, role] :
       {std::pair{&data.train, "train"}, {&data.validation, "validation"}, {&data.test, "test"}}) {
    // Python passes its arrays as files in memory, whose paths mean nothing to the user.
    const bool is_in_memory = set->source.starts_with("/proc/");
    const std::string name = is_in_memory ? role : Path(set->source).filename().string();
    if (!name.empty()) names.emplace(set->source, name);
    for (const Origin::Part& part : set->origin.parts) {
      if (part.path.starts_with("/proc/")) continue;
      const Path path = part.path;
      names.emplace(part.path, path.parent_path().filename() / path.filename());
    }
  }
  const DataSource& train = data.options.train;
  for (std::size_t k = 0; k < train.names.size(); ++k) {
    if (train.paths[k].starts_with("/proc/")) names.emplace(train.paths[k], train.names[k]);
  }
  for (const std::string& path : data.options.reviewed) {
    // The reviews of several rounds often differ only in their folders.
    const Path folder = Path(path).parent_path().filename();
    names.emplace(
        path, path.starts_with("/proc/") ? "reviewed" : (folder / Path(path).filename()).string());
  }
  for (const auto& [path, name] : names) {
    const auto has_name = [&own = name](const auto& other) { return other.second == own; };
    if (std::ranges::count_if(names, has_name) > 1) continue;
    for (std::string& note : notes_) {
      for (std::size_t at = 0; (at = note.find(path, at)) != std::string::npos; at += name.size()) {
        note.replace(at, path.size(), name);
      }
    }
  }
}

void DataNotes::restore(const Snapshot& checkpoint) {
  if (checkpoint.contains(kNotesName)) notes_ = checkpoint.texts(kNotesName);
}

void DataNotes::save(Snapshot& checkpoint) const { checkpoint.put_texts(kNotesName, notes_); }

}  // namespace nestgrad
