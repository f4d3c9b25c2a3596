#include "data/image/image_codecs.h"  // First, since libjpeg's headers need <cstdio>.

// jpeglib.h must come first, because the error codes in jerror.h depend on its configuration.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on
#include <fmt/core.h>

#include <array>
#include <csetjmp>

#include "base/memory.h"
#include "data/image/orientation.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

/// Owns a libjpeg decompressor, and catches its errors, which libjpeg reports by longjmp.
class JpegState {
 public:
  JpegState() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = fail_if_damaged;
  }
  JpegState(const JpegState&) = delete;
  JpegState& operator=(const JpegState&) = delete;
  ~JpegState() { jpeg_destroy_decompress(&jpeg); }

  /// Runs `calls`, and returns false if libjpeg reports an error. `calls` must not create objects
  /// that have destructors, since longjmp would skip them.
  template <class Calls>
  bool succeeds(const Calls& calls) {
    if (setjmp(on_failure_) != 0) return false;
    calls();
    return true;
  }

  std::string cause() {
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg), text.data());
    return text.data();
  }

  jpeg_decompress_struct jpeg{};
  bool met_end_of_file = false;

 private:
  static void fail(j_common_ptr common) {
    std::longjmp(static_cast<JpegState*>(common->client_data)->on_failure_, 1);
  }

  /// Turns libjpeg's warnings into errors, except those known to be harmless. For missing or
  /// corrupt data, libjpeg would only warn and then invent the pixels. Padding and a missing end
  /// marker cost no pixel: if data is missing too, a further warning says so.
  static void fail_if_damaged(j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    auto& state = *static_cast<JpegState*>(common->client_data);
    state.met_end_of_file = state.met_end_of_file || code == JWRN_JPEG_EOF;
    const bool lacks_only_marker = code == JWRN_JPEG_EOF && state.jpeg.input_scan_number > 0 &&
                                   state.jpeg.progressive_mode == 0 && state.jpeg.arith_code == 0;
    const bool harmless = level >= 0 || lacks_only_marker || code == JWRN_EXTRANEOUS_DATA ||
                          code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL;
    if (!harmless) fail(common);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf on_failure_{};
};

/// Reads a JPEG file's header on construction, and its pixels in `decode`.
class JpegReader {
 public:
  JpegReader(std::FILE* file, std::string source) : source_(std::move(source)) {
    guard([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_stdio_src(&jpeg_, file);
      jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      throw InputError(source_ + " is a JPEG image that is neither grey, colour nor CMYK");
    }
    stored_ = {jpeg_.image_height, jpeg_.image_width, jpeg_.num_components == 1 ? 1 : 3};
    // libjpeg keeps all coefficients of a progressive image in memory, at two bytes each.
    const double copies = jpeg_.progressive_mode != 0 ? 3 : 1;
    require_memory(copies * stored_.height * stored_.width * jpeg_.num_components,
                   fmt::format("{}, whose header says {},", source_, stored_.text()));
    constexpr std::string_view kExif("Exif\0\0", 6);
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<char*>(marker->data), marker->data_length);
      if (!data.starts_with(kExif)) continue;
      orientation_ = Orientation(data.substr(kExif.size()));
      break;
    }
  }

  ImageShape shape() const { return orientation_.upright(stored_); }

  Image decode() {
    Image image{stored_, {}};
    // Reserving does not touch the memory, so a header that overstates the size costs nothing.
    image.pixels.reserve(stored_.size());
    std::vector<std::uint8_t> line(stored_.width * jpeg_.num_components);
    guard([&] {
      jpeg_start_decompress(&jpeg_);
      for (JSAMPROW row = line.data(); jpeg_.output_scanline < jpeg_.output_height;) {
        jpeg_read_scanlines(&jpeg_, &row, 1);
        if (jpeg_.out_color_space == JCS_CMYK) cmyk_to_rgb(row);
        image.pixels.insert(image.pixels.end(), row, row + stored_.width * stored_.channels);
      }
      jpeg_finish_decompress(&jpeg_);
    });
    return orientation_.upright(std::move(image));
  }

 private:
  /// Runs libjpeg `calls`, and throws an InputError if they fail.
  template <class Calls>
  void guard(const Calls& calls) {
    if (state_.succeeds(calls)) return;
    if (state_.met_end_of_file) {
      throw InputError(source_ + " is cut short: its JPEG data does not end");
    }
    throw InputError(fmt::format("{} is a damaged JPEG image ({})", source_, state_.cause()));
  }

  /// Converts a line from CMYK to RGB in place, by red = (1 - cyan)(1 - black) and likewise for
  /// green and blue. Files with an Adobe marker already store 1 - ink.
  void cmyk_to_rgb(std::uint8_t* line) const {
    const auto light = [&](Index at) {
      return jpeg_.saw_Adobe_marker != 0 ? line[at] : 255 - line[at];
    };
    for (Index x = 0; x < stored_.width; ++x) {
      const int white = light(4 * x + 3);
      for (Index ink = 0; ink < 3; ++ink)
        line[3 * x + ink] = (light(4 * x + ink) * white + 127) / 255;
    }
  }

  std::string source_;
  JpegState state_;
  jpeg_decompress_struct& jpeg_ = state_.jpeg;
  /// The shape as stored in the file, before the EXIF orientation is applied.
  ImageShape stored_;
  Orientation orientation_;
};

}  // namespace

ImageShape jpeg_shape(std::FILE* file, const std::string& source) {
  return JpegReader(file, source).shape();
}

Image decode_jpeg(std::FILE* file, const std::string& source) {
  return JpegReader(file, source).decode();
}

}  // namespace nestgrad
