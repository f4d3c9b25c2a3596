#include <memory>
#include <span>

#include "data/image/image_codecs.h"
#include "nestgrad/core/error.h"

#ifdef NESTGRAD_HAS_LEPTONICA
#include <leptonica/allheaders.h>

namespace nestgrad {
namespace {

struct DestroyPix {
  void operator()(PIX* pix) const { pixDestroy(&pix); }
};
using OwnedPix = std::unique_ptr<PIX, DestroyPix>;

}  // namespace

Image decode_other(std::FILE* file, const std::string& source) {
  setMsgSeverity(L_SEVERITY_NONE);
  const OwnedPix stored(pixReadStream(file, 0));
  const OwnedPix opaque(stored ? pixRemoveAlpha(stored.get()) : nullptr);
  const OwnedPix colour(opaque ? pixConvertTo32(opaque.get()) : nullptr);
  if (!colour)
    throw InputError(source + " is damaged, or is a kind of image that Leptonica cannot read");

  Image image{{pixGetHeight(colour.get()), pixGetWidth(colour.get()), 3}, {}};
  image.pixels.reserve(image.shape.size());
  bool is_grey = true;
  for (const l_uint32 pixel : std::span(pixGetData(colour.get()), image.shape.size() / 3)) {
    const auto channel = [pixel](int shift) { return static_cast<std::uint8_t>(pixel >> shift); };
    image.pixels.insert(image.pixels.end(),
                        {channel(L_RED_SHIFT), channel(L_GREEN_SHIFT), channel(L_BLUE_SHIFT)});
    is_grey = is_grey && channel(L_RED_SHIFT) == channel(L_GREEN_SHIFT) &&
              channel(L_RED_SHIFT) == channel(L_BLUE_SHIFT);
  }
  if (!is_grey) return image;
  image.shape.channels = 1;
  for (Index k = 0; k < image.shape.size(); ++k) image.pixels[k] = image.pixels[3 * k];
  image.pixels.resize(image.shape.size());
  return image;
}

}  // namespace nestgrad
#else
namespace nestgrad {

Image decode_other(std::FILE* /*file*/, const std::string& source) {
  throw InputError(
      source +
      " is a BMP, GIF, TIFF or WebP image, and this build lacks Leptonica, which reads those");
}

}  // namespace nestgrad
#endif
