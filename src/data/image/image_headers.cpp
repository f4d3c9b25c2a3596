#include "data/image/image_headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/interruption.h"
#include "base/text.h"
#include "data/formats/file_bytes.h"
#include "data/formats/signatures.h"
#include "data/image/folder_listing.h"
#include "data/image/image_file.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Returns the outermost folders that contain no image at any depth. `images` must be sorted.
std::vector<std::string> folders_without(const std::vector<std::string>& images,
                                         const std::vector<std::string>& folders) {
  const auto has_images = [&](const std::string& folder) {
    const auto next = std::ranges::lower_bound(images, folder + '/');
    return folder.empty() || (next != images.end() && next->starts_with(folder + '/'));
  };
  std::vector<std::string> empty;
  std::ranges::copy_if(folders, std::back_inserter(empty), [&](const std::string& folder) {
    return !has_images(folder) && has_images(Path(folder).parent_path());
  });
  return empty;
}

/// Warns if the folder has subfolders such as "train" and "test", since the user then probably
/// meant only one of them.
void mention_train_and_test(const std::string& path, const std::vector<std::string>& folders,
                            const Notify& notify) {
  const auto named = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find_if(folders, [&](const std::string& folder) {
      return std::ranges::count(names, lower_case(folder)) > 0;
    });
  };
  const auto train = named({"train", "training"});
  const auto test = named({"test", "testing", "val", "valid", "validation"});
  if (train == folders.end() || test == folders.end()) return;
  notify(fmt::format(
      "{} holds {} and {}, which are read together, as tasks or classes; you may have meant {}",
      path, quote(*train), quote(*test), (Path(path) / *train).string()));
}

/// Returns the shape of the image in a file. If it has none that can be read, its `name` is added
/// to `unread`, for an image in another format, or else to `others`.
std::optional<ImageShape> shape_in(const Path& place, std::vector<std::string>& unread,
                                   std::vector<std::string>& others, const std::string& name) {
  if (std::error_code broken_link; !std::filesystem::is_regular_file(place, broken_link)) {
    if (broken_link && is_named_as_image(name)) {
      throw InputError(
          fmt::format("{} is a broken link ({})", place.string(), broken_link.message()));
    }
    others.push_back(name);
    return std::nullopt;
  }
  ImageFile file(place);
  const ImageFile::Content content = file.content();
  if (content == ImageFile::Content::kImage) return file.shape();
  (content == ImageFile::Content::kUnreadImage ? unread : others).push_back(name);
  return std::nullopt;
}

bool may_be_png_or_jpeg(const Path& place) {
  const std::string start = read_start(place, kSignatureSize);
  return is_png(start) || is_jpeg(start) ||
         (is_one_of(lower_case(place.extension().string()),
                    {".png", ".jpg", ".jpeg", ".jpe", ".jfif"}) &&
          !is_other_image(start));
}

}  // namespace

ImageHeaders read_image_headers(const std::string& path, BadRowPolicy policy,
                                bool only_png_and_jpeg, const Notify& notify) {
  if (!std::filesystem::is_directory(path)) {
    ImageFile file(path);
    // The caller saw an image signature after decompression, so a mismatch here means gzip.
    if (file.content() != ImageFile::Content::kImage) {
      throw InputError(path + " is a gzipped image; unpack it");
    }
    return {Path(path).parent_path(), {Path(path).filename()}, {file.shape()}};
  }
  const FolderListing listing = list_folder(path);
  ImageHeaders headers{path, {}, {}};
  std::vector<std::string> unread, others;
  for (const std::string& name : listing.files) {
    interruption_point();
    const Path place = headers.folder / name;
    if (only_png_and_jpeg && !may_be_png_or_jpeg(place)) {
      others.push_back(name);
      continue;
    }
    try {
      const std::optional<ImageShape> shape = shape_in(place, unread, others, name);
      if (!shape) continue;
      headers.shapes.push_back(*shape);
    } catch (const InputError& error) {
      reject_row({place, std::ssize(headers.files), error.what()}, policy, headers.bad_rows);
    }
    headers.files.push_back(name);
  }

  if (headers.shapes.empty()) {
    if (!headers.bad_rows.empty()) throw InputError(headers.bad_rows[0].reason);
    std::string message = path + " is a folder with no readable images";
    if (!unread.empty()) {
      message += fmt::format("; convert those that it has ({})", quote_some(unread));
    } else if (!others.empty()) {
      message += fmt::format("; did you mean one of its files ({})?", quote_some(others));
    }
    throw InputError(message);
  }
  const auto mention = [&](const std::vector<std::string>& skipped, std::string_view noun,
                           std::string_view reason) {
    if (skipped.empty()) return;
    notify(fmt::format("{}: skipped {} {}: {}", path, count_of(std::ssize(skipped), noun), reason,
                       quote_some(skipped)));
  };
  mention(unread, "image", "in a format that nestgrad does not read");
  mention(others, "file", "with no image");
  mention(folders_without(headers.files, listing.folders), "folder", "with no readable images");
  mention(listing.loops, "link", "that would loop");
  mention_train_and_test(path, listing.folders, notify);
  return headers;
}

}  // namespace nestgrad
