#include "data/formats/file_bytes.h"

#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/interruption.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Opens a file through zlib, which passes a file that is not gzipped through unchanged.
auto open_with_zlib(const Path& path) {
  require_readable_file(path);
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw InputError(fmt::format("cannot open {}", path.string()));
  return file;
}

}  // namespace

std::string read_bytes(const Path& path) {
  const auto file = open_with_zlib(path);
  constexpr unsigned kPiece = 1 << 18;
  gzbuffer(file.get(), kPiece);
  std::string bytes;
  if (std::filesystem::is_regular_file(path)) {
    require_memory(static_cast<double>(std::filesystem::file_size(path)), path.string());
    bytes.reserve(std::filesystem::file_size(path) + kPiece);
  }
  for (int count = 1; count > 0;) {
    interruption_point();
    const std::size_t size = bytes.size();
    require_memory(static_cast<double>(size), path.string());
    bytes.resize(size + kPiece);
    count = gzread(file.get(), bytes.data() + size, kPiece);
    bytes.resize(size + std::max(count, 0));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_OK) return bytes;
  throw InputError(fmt::format("{} {}", path.string(),
                               status == Z_BUF_ERROR
                                   ? "is cut short: its gzip stream does not end"
                                   : "is damaged: it cannot be read or unpacked"));
}

std::string read_start(const Path& path, std::size_t size) {
  if (!std::filesystem::is_regular_file(path)) return {};
  std::string bytes(size, '\0');
  bytes.resize(std::max(gzread(open_with_zlib(path).get(), bytes.data(), size), 0));
  return bytes;
}

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding, std::size_t growth) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(growth * bytes.size(), '\0');
  char *in = bytes.data(), *out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

std::string decode_text(std::string bytes, const std::string& source) {
  std::optional<std::string> text;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = to_utf8(bytes, "UTF-16", 2);
  } else if (std::all_of(bytes.begin(), bytes.end(), [](unsigned char c) { return c < 0x80; })) {
    text = std::move(bytes);
  } else if (!(text = to_utf8(bytes, "UTF-8", 1))) {
    text = to_utf8(bytes, "WINDOWS-1252", 3);
  }
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError(fmt::format(
        "{} is not text, nor in a format that nestgrad reads (CSV, LIBSVM, NumPy, IDX, HDF5, PNG, "
        "JPEG, CIFAR or STL-10)",
        source));
  }
  if (text->starts_with("\xEF\xBB\xBF")) text->erase(0, 3);
  // DOS programs end a text file with Ctrl-Z.
  if (text->ends_with('\x1A')) text->pop_back();
  return std::move(*text);
}

void require_memory(double bytes, const std::string& what) {
  const double memory = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (bytes <= memory) return;
  throw InputError(fmt::format("{} needs {:.3g} GB of memory, and this machine has {:.3g} GB", what,
                               bytes / 1e9, memory / 1e9));
}

}  // namespace nestgrad
