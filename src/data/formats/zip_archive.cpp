#include "data/formats/zip_archive.h"

#include <fmt/core.h>
#include <zip.h>

#include <vector>

#include "base/interruption.h"
#include "base/text.h"
#include "data/formats/file_bytes.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

ZipArchive::ZipArchive(std::string_view bytes, std::string source)
    : source_(std::move(source)), zip_(nullptr, zip_discard) {
  zip_source_t* buffer = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_.reset(zip_open_from_source(buffer, ZIP_RDONLY, nullptr));
  if (!zip_) {
    zip_source_free(buffer);
    throw InputError(source_ + " is a zip archive that is damaged or cut short");
  }
  for (zip_int64_t entry = 0; entry < zip_get_num_entries(zip_.get(), 0); ++entry) {
    zip_stat_t stat{};
    if (zip_stat_index(zip_.get(), entry, 0, &stat) != 0) continue;
    const std::string name = stat.name;
    if (name.ends_with('/') || Path(name).filename().string().starts_with('.')) continue;
    sizes_.emplace(name, static_cast<double>(stat.size));
  }
}

std::string ZipArchive::place(const std::string& name) const {
  return source_ + ": " + quote(name);
}

std::string ZipArchive::content(const std::string& name) const {
  std::string bytes;
  unpack(name, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void ZipArchive::unpack(const std::string& name,
                        const std::function<void(std::string_view)>& take) const {
  if (!contains(name)) throw InputError(place(name) + " is missing");
  double left = sizes_.at(name);
  require_room_to_unpack(left, place(name));
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(zip_.get(), name.c_str(), 0), zip_fclose);
  if (!file) {
    throw InputError(
        fmt::format("{} cannot be unpacked ({})", place(name), zip_strerror(zip_.get())));
  }
  // The stated size may be wrong, and libzip verifies the checksum only at the end of the entry. So
  // this reads until the end, or until the stated size is exceeded.
  for (std::vector<char> piece(1 << 18);;) {
    interruption_point();
    const zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size());
    if (count == 0) return;
    left -= static_cast<double>(count);
    if (count < 0 || left < 0) throw InputError(place(name) + " is damaged: it cannot be unpacked");
    take({piece.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace nestgrad
