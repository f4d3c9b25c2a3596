#include "data/image/image_folder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interruption.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/image/image_file.h"
#include "data/image/image_headers.h"
#include "data/image/resize.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

Index depth_of(const std::string& file) { return std::ranges::count(file, '/'); }

/// Returns the reason why labels cannot be taken from the files' folders, as part of a message.
/// Returns "" if all files lie at the same depth of at most two folders.
std::string layout_fault(const std::vector<std::string>& files) {
  const auto [shallow, deep] = std::ranges::minmax(files, {}, depth_of);
  if (depth_of(shallow) != depth_of(deep)) {
    return fmt::format("has images at different depths, such as '{}' and '{}'", shallow, deep);
  }
  if (depth_of(deep) <= 2) return {};
  return fmt::format("has its images {} folders deep, such as '{}'", depth_of(deep), deep);
}

/// Returns the name of each file's folder at `level`, where level 0 is the outermost.
Categories folder_names(const std::vector<std::string>& files, Index level) {
  CategoryBuilder builder;
  for (const Path file : files) builder.add(std::next(file.begin(), level)->string());
  Categories names = builder.finish();
  rename(names,
         [](std::string_view name) { return canonical_label(decode_text(name, quote(name))); });
  return names;
}

void label_by_folders(Dataset& data, bool needs_layout) {
  if (const std::string fault = layout_fault(data.files); !fault.empty()) {
    if (!needs_layout) return;
    throw InputError(
        fmt::format("{} {}; give a folder that holds only class/image, or only task/class/image",
                    data.source, fault));
  }
  const Index depth = depth_of(data.files[0]);
  if (depth >= 1) data.labels = folder_names(data.files, depth - 1);
  if (depth == 2) data.groups = folder_names(data.files, 0);
}

bool have_one_size(const std::vector<ImageShape>& shapes) {
  return std::ranges::all_of(shapes, [&](const ImageShape& shape) {
    return shape.height == shapes[0].height && shape.width == shapes[0].width;
  });
}

/// Returns the shape to use where the user asked for none. That is the images' own size if all have
/// the same. Otherwise it is their median height and width, scaled down so that neither exceeds 64.
/// It is in colour if any image is.
ImageShape natural_shape(std::vector<ImageShape> shapes) {
  constexpr Index kLongestSide = 64;
  const Index channels = std::ranges::max(shapes, {}, &ImageShape::channels).channels;
  if (have_one_size(shapes)) return {shapes[0].height, shapes[0].width, channels};
  const auto median = [&](Index ImageShape::*side) {
    const auto middle = shapes.begin() + std::ssize(shapes) / 2;
    std::ranges::nth_element(shapes, middle, {}, side);
    return (*middle).*side;
  };
  const Index height = median(&ImageShape::height), width = median(&ImageShape::width);
  const Index longer = std::max({height, width, kLongestSide});
  const auto fitted = [&](Index side) {
    return std::max<Index>((side * kLongestSide + longer / 2) / longer, 1);
  };
  return {fitted(height), fitted(width), channels};
}

/// Tells the user about conversions that the settings did not ask for.
void mention_changes(const std::string& path, const std::vector<ImageShape>& shapes,
                     const ImageShape& chosen, const FolderRequest& request, const Notify& notify) {
  if (request.follows_training) {
    const Index changed = std::ssize(shapes) - std::ranges::count(shapes, chosen);
    if (changed == 0) return;
    notify(fmt::format("{}: converted {} to the training shape, {}", path,
                       count_of(changed, "image"), chosen.text()));
  } else if (request.shape.height == 0 && !have_one_size(shapes)) {
    notify(
        fmt::format("{}: the images differ in size, so all are resized to {} x {}; data.image_size "
                    "changes that",
                    path, chosen.height, chosen.width));
  }
}

/// Decodes the files of all rows that are not bad. `shapes` has those of the sound files.
void decode_files(Dataset& data, const std::vector<ImageShape>& shapes,
                  const FolderRequest& request, const Notify& notify) {
  const ImageShape shape = request.shape.applied_to(natural_shape(shapes));
  data.shape = shape.dimensions();
  require_memory_for(data.rows, shape, data.source);
  mention_changes(data.source, shapes, shape, request, notify);

  std::vector<bool> is_bad(data.rows);
  for (const BadRow& bad : data.origin.bad_rows) is_bad[bad.row] = true;
  data.bytes.reserve(data.rows * shape.size());
  for (Index row = 0; row < data.rows; ++row) {
    interruption_point();
    data.bytes.resize((row + 1) * shape.size());
    if (is_bad[row]) continue;
    try {
      const Image image = ImageFile(data.image_path(row)).decode();
      resize_image(image.pixels.data(), image.shape, &data.bytes[row * shape.size()], shape);
    } catch (const InputError& error) {
      reject_row({data.image_path(row), row, error.what()}, request.bad_rows, data.origin.bad_rows);
    }
  }
}

/// Returns the rows of a folder without their pixels, and adds the shapes of its images to
/// `shapes`.
Dataset list_images(const std::string& path, const FolderRequest& request,
                    std::vector<ImageShape>& shapes, const Notify& notify) {
  ImageHeaders headers =
      read_image_headers(path, request.bad_rows, request.only_png_and_jpeg, notify);
  shapes.insert(shapes.end(), headers.shapes.begin(), headers.shapes.end());
  Dataset data;
  data.source = path;
  data.rows = std::ssize(headers.files);
  data.files = std::move(headers.files);
  data.origin.image_folder = headers.folder;
  data.origin.bad_rows = headers.bad_rows;
  label_by_folders(data, request.needs_layout);
  return data;
}

Dataset with_pixels(Dataset data, const std::vector<ImageShape>& shapes,
                    const FolderRequest& request, const Notify& notify) {
  if (request.is_for_encoder(natural_shape(shapes))) {
    data.shape = {1};
    data.bytes.assign(data.rows, 0);
  } else {
    decode_files(data, shapes, request, notify);
  }
  return data;
}

}  // namespace

Dataset read_image_folder(const std::string& path, const FolderRequest& request,
                          const Notify& notify) {
  std::vector<ImageShape> shapes;
  Dataset data = list_images(path, request, shapes, notify);
  return with_pixels(std::move(data), shapes, request, notify);
}

Dataset read_image_folders(const std::string& name, const std::vector<std::string>& folders,
                           const FolderRequest& request, const Notify& notify) {
  std::vector<ImageShape> shapes;
  Dataset all;
  all.source = name;
  for (const std::string& folder : folders) {
    const Dataset part = list_images(folder, request, shapes, notify);
    if (all.rows > 0 &&
        (part.labels.empty() != all.labels.empty() || part.groups.empty() != all.groups.empty())) {
      throw InputError(
          fmt::format("{} and {} have their images at different depths; give each "
                      "source a folder that holds only class/image",
                      folders[0], folder));
    }
    for (Index row = 0; row < part.rows; ++row) all.files.push_back(part.image_path(row));
    for (const BadRow& bad : part.origin.bad_rows)
      all.origin.bad_rows.emplace_back(bad).row += all.rows;
    append(all.labels, part.labels);
    append(all.groups, part.groups);
    all.origin.parts.push_back({folder, all.rows});
    all.rows += part.rows;
  }
  return with_pixels(std::move(all), shapes, request, notify);
}

void read_images_of_table(Dataset& table, const FolderRequest& request, const Notify& notify) {
  const auto folder_of = [&](Index row) {
    return Path(table.origin.part_of(table.source, row).path).parent_path();
  };
  table.origin.image_folder = folder_of(0);
  for (Index row = 0; row < table.rows && table.origin.parts.size() > 1; ++row) {
    if (!table.files[row].empty() && folder_of(row) != table.origin.image_folder)
      table.files[row] = folder_of(row) / table.files[row];
  }
  std::vector<bool> is_bad(table.rows);
  for (const BadRow& bad : table.origin.bad_rows) is_bad[bad.row] = true;
  std::vector<ImageShape> shapes;
  for (Index row = 0; row < table.rows; ++row) {
    interruption_point();
    if (is_bad[row]) continue;
    try {
      if (table.files[row].empty()) throw InputError("the path of the image is missing");
      shapes.push_back(ImageFile(table.image_path(row)).shape());
    } catch (const InputError& error) {
      reject_row({table.origin.part_of(table.source, row).path, row,
                  table.place(row) + ": " + error.what(), table.files[row]},
                 request.bad_rows, table.origin.bad_rows);
    }
  }
  if (shapes.empty()) throw InputError(table.origin.bad_rows[0].reason);
  if (request.is_for_encoder(natural_shape(shapes))) return;
  table.numbers = Pages<float>();
  decode_files(table, shapes, request, notify);
}

}  // namespace nestgrad
