#include "data/formats/signatures.h"

#include <fmt/core.h>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view start, std::size_t offset, std::string_view signature) {
  return start.size() >= offset && start.substr(offset).starts_with(signature);
}

/// A pickle starts with 0x80 and its protocol number. This also requires the opcode that follows:
/// an empty dictionary in protocols 2 and 3, or a frame in protocols 4 and 5.
bool is_pickle(std::string_view start) {
  return start.starts_with("\x80\2}") || start.starts_with("\x80\3}") ||
         start.starts_with("\x80\4\x95") || start.starts_with("\x80\5\x95");
}

}  // namespace

std::string_view compression_of(std::string_view start) {
  if (start.starts_with("BZh") && (has_at(start, 4, "1AY&SY") || has_at(start, 4, "\x17rE8P"))) {
    return "bzip2";
  }
  if (start.starts_with("\xFD\x37zXZ")) return "xz";
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("P*M\x18")) return "zstd";
  return start.starts_with("\x04\x22M\x18") ? "lz4" : "";
}

bool is_zip(std::string_view start) { return start.starts_with("PK\3\4"); }

bool is_parquet(std::string_view start) {
  // A header line may start with the same letters, but it has no control character after them.
  return start.starts_with("PAR1") && start.size() > 4 && start[4] > '\r' && start[4] < ' ';
}

bool is_feather(std::string_view start) {
  return start.starts_with("ARROW1\0"sv) ||
         (start.starts_with("\xFF\xFF\xFF\xFF") && has_at(start, 8, "\x10\0\0\0"sv));
}

bool is_png(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1A\n"); }

bool is_jpeg(std::string_view start) { return start.starts_with("\xFF\xD8\xFF"); }

bool is_other_image(std::string_view start) {
  return (start.starts_with("BM") && has_at(start, 6, "\0\0\0\0"sv)) ||
         start.starts_with("GIF87a") || start.starts_with("GIF89a") ||
         start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv) ||
         (start.starts_with("RIFF") && has_at(start, 8, "WEBP"));
}

bool is_unread_image(std::string_view start) {
  return has_at(start, 4, "ftypheic") || has_at(start, 4, "ftypmif1") ||
         has_at(start, 4, "ftypavif");
}

void refuse_unread_format(std::string_view start, const std::string& source) {
  if (has_at(start, 257, "ustar\0"sv) || has_at(start, 257, "ustar  \0"sv)) {
    throw InputError(fmt::format(
        "{} is a tar archive; unpack it (tar -xf {}), and give the folder or file inside", source,
        shell_word(source)));
  }
  if (start.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError(source +
                     " is an old or password-protected spreadsheet; save it as a plain .xlsx file");
  }
  if (start.starts_with("7z\xBC\xAF") || start.starts_with("Rar!\x1A")) {
    throw InputError(source + " is a 7z or RAR archive; unpack it, and give the file inside");
  }
  if (start.starts_with("\x89HDF")) {
    throw InputError(source +
                     " is HDF5, which is read only from a single plain file; unpack or save it");
  }
  if (is_pickle(start)) {
    throw InputError(source +
                     " is a Python pickle, which nestgrad does not read; save a frame with "
                     "to_parquet, and for CIFAR, download the binary version "
                     "(cifar-10-binary.tar.gz or cifar-100-binary.tar.gz)");
  }
  if (is_unread_image(start)) {
    throw InputError(
        source + " is an image in a format that nestgrad does not read; convert it to PNG or JPEG");
  }
}

}  // namespace nestgrad
