#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct zip;

namespace nestgrad {

/// A zip archive in memory, such as an .npz or an .xlsx file. The bytes must outlive it.
class ZipArchive {
 public:
  /// Throws an InputError that names `source` if the archive cannot be listed.
  ZipArchive(std::string_view bytes, std::string source);

  /// Returns the unpacked size of each file, by its path in the archive. Folders and hidden files,
  /// such as those that macOS adds, are left out.
  const std::map<std::string, double>& sizes() const { return sizes_; }
  bool contains(const std::string& name) const { return sizes_.contains(name); }
  const std::string& source() const { return source_; }
  /// Returns "ARCHIVE: 'NAME'", for messages.
  std::string place(const std::string& name) const;

  /// Unpacks a file. Throws an InputError if it is absent, damaged or too large.
  std::string content(const std::string& name) const;
  /// Does the same, but passes the bytes to `take` in pieces.
  void unpack(const std::string& name, const std::function<void(std::string_view)>& take) const;

 private:
  std::string source_;
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::map<std::string, double> sizes_;
};

}  // namespace nestgrad
