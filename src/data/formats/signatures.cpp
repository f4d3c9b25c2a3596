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

bool is_png(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1A\n"); }

bool is_jpeg(std::string_view start) { return start.starts_with("\xFF\xD8\xFF"); }

bool is_unread_image(std::string_view start) {
  return (start.starts_with("BM") && has_at(start, 6, "\0\0\0\0"sv)) ||
         start.starts_with("GIF87a") || start.starts_with("GIF89a") ||
         start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv) ||
         (start.starts_with("RIFF") && has_at(start, 8, "WEBP")) || has_at(start, 4, "ftypheic") ||
         has_at(start, 4, "ftypmif1") || has_at(start, 4, "ftypavif");
}

void refuse_unread_format(std::string_view start, const std::string& source) {
  if (has_at(start, 257, "ustar\0"sv) || has_at(start, 257, "ustar  \0"sv)) {
    throw InputError(fmt::format(
        "{} is a tar archive; unpack it (tar -xf {}), and give the folder or file inside", source,
        shell_word(source)));
  }
  if (start.starts_with("PK\3\4")) {
    throw InputError(source +
                     " is not text but a zip archive; unzip it and give the folder or file inside, "
                     "or if it is a spreadsheet, save it as CSV");
  }
  if (is_pickle(start)) {
    throw InputError(source +
                     " is a Python pickle, which nestgrad does not read; for CIFAR, download the "
                     "binary version (cifar-10-binary.tar.gz or cifar-100-binary.tar.gz)");
  }
  if (is_unread_image(start)) {
    throw InputError(
        source + " is an image in a format that nestgrad does not read; convert it to PNG or JPEG");
  }
}

}  // namespace nestgrad
