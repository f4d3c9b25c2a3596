#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <filesystem>

#include "base/memory.h"
#include "data/image/image_codecs.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Owns libpng's structures, and catches its errors, which libpng reports by longjmp.
class PngState {
 public:
  PngState() : info(png_create_info_struct(png)) {
    if (info == nullptr) throw std::bad_alloc();
  }
  PngState(const PngState&) = delete;
  PngState& operator=(const PngState&) = delete;
  ~PngState() { png_destroy_read_struct(&png, &info, nullptr); }

  /// Runs `calls`, and returns false if libpng reports an error. `calls` must not create objects
  /// that have destructors, since longjmp would skip them.
  template <class Calls>
  bool succeeds(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    calls();
    return true;
  }

  std::string cause;
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &cause, fail, ignore);
  png_infop info;

 private:
  static void fail(png_structp failed, png_const_charp message) {
    *static_cast<std::string*>(png_get_error_ptr(failed)) = message;
    png_longjmp(failed, 1);
  }
  /// libpng's warnings are ignored, since they concern colour profiles and other unused chunks.
  static void ignore(png_structp /*png*/, png_const_charp /*message*/) {}
};

/// Reads a PNG file's header on construction, and its pixels in `decode`.
class PngReader {
 public:
  PngReader(std::FILE* file, std::string source) : file_(file), source_(std::move(source)) {
    guard([&] {
      png_init_io(png_, file_);
      png_read_info(png_, info_);
    });
    shape_ = {png_get_image_height(png_, info_), png_get_image_width(png_, info_),
              is_grey() ? 1 : 3};
    require_memory(static_cast<double>(shape_.height) * shape_.width * (shape_.channels + 1),
                   fmt::format("{}, whose header says {},", source_, shape_.text()));
    // Deflate cannot compress by more than this ratio, so a file that is too small for the size in
    // its header is refused before any memory is allocated for its pixels.
    constexpr double kBestDeflateRatio = 1032;
    if (static_cast<double>(png_get_rowbytes(png_, info_)) * shape_.height >
        kBestDeflateRatio * std::filesystem::file_size(source_)) {
      throw InputError(fmt::format("{} is cut short: it is too small for a PNG image of {}",
                                   source_, shape_.text()));
    }
  }

  const ImageShape& shape() const { return shape_; }

  Image decode() {
    int passes = 1;
    guard([&] {
      png_set_expand(png_);
      png_set_scale_16(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const Index samples = png_get_channels(png_, info_), stride = shape_.width * samples;
    Image image{shape_, std::vector<std::uint8_t>(shape_.height * stride)};
    guard([&] {
      for (Index line = 0; line < passes * shape_.height; ++line) {
        png_read_row(png_, &image.pixels[line % shape_.height * stride], nullptr);
      }
      png_read_end(png_, nullptr);
    });
    if (samples != shape_.channels) flatten(image, samples);
    return image;
  }

 private:
  /// Runs libpng `calls`, and throws an InputError if they fail.
  template <class Calls>
  void guard(const Calls& calls) {
    if (state_.succeeds(calls)) return;
    if (std::feof(file_) != 0)
      throw InputError(source_ + " is cut short: its PNG data does not end");
    throw InputError(fmt::format("{} is a damaged PNG image ({})", source_, state_.cause));
  }

  bool is_grey() const {
    const int type = png_get_color_type(png_, info_);
    if (type != PNG_COLOR_TYPE_PALETTE) return (type & PNG_COLOR_MASK_COLOR) == 0;
    png_colorp palette = nullptr;
    int count = 0;
    png_get_PLTE(png_, info_, &palette, &count);
    return std::all_of(palette, palette + count, [](const png_color& colour) {
      return colour.red == colour.green && colour.red == colour.blue;
    });
  }

  /// Reduces each pixel from `samples` values to the image's number of channels, in place. If
  /// `samples` is even, the last value is alpha, and the pixel is composited on white.
  static void flatten(Image& image, Index samples) {
    const Index channels = image.shape.channels;
    std::uint8_t* out = image.pixels.data();
    for (Index at = 0; at < std::ssize(image.pixels); at += samples) {
      const int alpha = samples % 2 == 0 ? image.pixels[at + samples - 1] : 255;
      for (Index channel = 0; channel < channels; ++channel) {
        *out++ = (image.pixels[at + channel] * alpha + 255 * (255 - alpha) + 127) / 255;
      }
    }
    image.pixels.resize(image.shape.size());
  }

  std::FILE* file_;
  std::string source_;
  PngState state_;
  png_structp png_ = state_.png;
  png_infop info_ = state_.info;
  ImageShape shape_;
};

}  // namespace

ImageShape png_shape(std::FILE* file, const std::string& source) {
  return PngReader(file, source).shape();
}

Image decode_png(std::FILE* file, const std::string& source) {
  return PngReader(file, source).decode();
}

}  // namespace nestgrad
