#include "data/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/file_access.h"
#include "base/shape.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/external_rows.h"
#include "data/formats/file_bytes.h"
#include "data/formats/image_records.h"
#include "data/formats/label_file.h"
#include "data/formats/libsvm.h"
#include "data/formats/numpy.h"
#include "data/formats/signatures.h"
#include "data/image/image_folder.h"
#include "data/image/resize.h"
#include "data/parts.h"
#include "data/series/long_table.h"
#include "data/series/quote_fields.h"
#include "data/source_files.h"
#include "data/table/categories.h"
#include "data/table/content_columns.h"
#include "data/table/table_encoder.h"
#include "data/table/time_index.h"
#include "data/usable_rows.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

bool is_folder(const std::string& path) {
  const FileAccess watched(path);
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

/// Replaces the values listed in `missing` by NaN, and refuses infinite values. This is for numeric
/// arrays; the cells of a table are checked while they are encoded.
void mark_missing(Dataset& data, const std::vector<std::string>& missing) {
  for (const std::string& text : missing) {
    const auto value = static_cast<float>(parse_number(text).value_or(NAN));
    if (std::count(data.bytes.begin(), data.bytes.end(), value) > 0) store_as_numbers(data);
    std::replace(data.numbers.begin(), data.numbers.end(), value, NAN);
  }
  const auto infinite = std::find_if(data.numbers.begin(), data.numbers.end(),
                                     [](float number) { return std::isinf(number); });
  if (infinite == data.numbers.end()) return;
  const Index at = infinite - data.numbers.begin();
  throw InputError(fmt::format("{}: feature {} of row {} is infinite, or too large", data.source,
                               at % data.width(), data.first_row + at / data.width()));
}

/// Gives an accent one spelling in the labels and the groups, and removes the rows of no use.
void finish_rows(Dataset& data, const DataOptions& options, const Notify& notify) {
  for (Categories* categories : {&data.labels, &data.groups}) {
    if (!options.has_first_rules()) rename(*categories, composed);
  }
  keep_usable_rows(data, options, notify);
}

}  // namespace

Reader::Reader(DataOptions options, Notify notify, Columns columns, std::vector<Index> shape)
    : options_(std::move(options)),
      notify_(std::move(notify)),
      new_rows_(true),
      columns_(std::move(columns)),
      shape_(std::move(shape)) {}

Dataset Reader::read(const DataSource& source) {
  if (auto external = open_external(source, options_)) {
    if (!source.rows.empty() || !source.labels.empty()) {
      throw InputError(
          fmt::format("{0}.rows and {0}.labels do not apply to {1}, which the model reads itself",
                      source.key, source.path));
    }
    return external_dataset(std::move(external), source.path, notify_);
  }
  Dataset data = read_range(source);
  // The rows of a long table were sifted before they became periods.
  if (!data.origin.series.place_of_cell) finish_rows(data, options_, notify_);
  if (files_are_groups(options_) && source.rows.empty()) refuse_emptied_groups(data);
  if (data.shape.size() > 1 && encodes(ImageShape::of(data.shape))) set_pictures_aside(data);
  return data;
}

bool Reader::encodes(const ImageShape& shape) {
  constexpr Index kSmallestPhotograph = 32;
  if (!encodes_images_) {
    const bool is_photograph =
        shape.channels == 3 && std::max(shape.height, shape.width) >= kSmallestPhotograph;
    encodes_images_ = options_.may_encode() &&
                      (options_.encoder != "auto" || is_photograph || columns_.role_count() > 1);
  }
  return *encodes_images_;
}

void Reader::set_pictures_aside(Dataset& data) {
  if (!fits_bytes(data)) {
    const auto [lowest, highest] = std::ranges::minmax(data.numbers);
    const float white = highest <= 1 ? 1 : 255;
    if (!(lowest >= 0 && highest <= white)) {
      if (options_.encoder == "auto" && shape_.empty()) {
        encodes_images_ = false;
        return check_shape(data);
      }
      throw InputError(data.source +
                       " has pixels outside 0 to 1 and 0 to 255, which an encoder cannot take; set "
                       "data.encoder = \"none\"");
    }
    for (float& value : data.numbers) value = std::round(value * 255 / white);
  }
  store_compactly(data);
  auto pictures = std::make_shared<Dataset>();
  pictures->rows = data.rows;
  pictures->shape = std::exchange(data.shape, {1});
  pictures->bytes = std::exchange(data.bytes, Pages<std::uint8_t>(data.rows, 0));
  data.pictures = std::move(pictures);
  check_shape(data);
}

Dataset Reader::read_range(const DataSource& source) {
  if (is_hdf5(source.path)) {
    const Hdf5Data file(source.path);
    file.require_room(source.rows.empty() ? file.rows()
                                          : std::min(file.rows(), source.rows[1] - source.rows[0]));
    Dataset data = outline_of(file, source);
    Dataset features = prepare_features(file.features(data.first_row, data.first_row + data.rows));
    data.bytes = std::move(features.bytes);
    data.numbers = std::move(features.numbers);
    return data;
  }
  // An .npz file is never taken from the cache, because it can hold other arrays for each set.
  const bool is_cached = source.path == cached_source_.path &&
                         source.paths == cached_source_.paths &&
                         source.labels == cached_source_.labels && !source.path.ends_with(".npz");
  if (source.rows.empty()) return is_cached ? cached_ : read_whole(source);
  if (!is_cached) {
    cached_ = read_whole(source);
    cached_source_ = source;
  }
  return chosen_rows(cached_, source);
}

Dataset Reader::read_outline(const DataSource& source) {
  if (source.paths.size() < 2 && !is_folder(source.path)) require_readable_file(source.path);
  if (is_hdf5(source.path)) {
    Dataset data = outline_of(Hdf5Data(source.path), source);
    finish_rows(data, options_, notify_);
    return data;
  }
  throw InputError(fmt::format(
      "data.placement = \"sharded\" needs the training rows in an HDF5 file, which {} is not",
      source.path));
}

Dataset Reader::outline_of(const Hdf5Data& file, const DataSource& source) {
  Dataset data = file.outline(notify_);
  if (!source.labels.empty()) {
    data.labels = parse_label_file(read_or_recall(source.labels, options_), source.labels, data);
  }
  data.shape = prepare_features(file.features(0, 0)).shape;
  return source.rows.empty() ? data : chosen_rows(data, source);
}

Dataset Reader::prepare_features(Dataset features) {
  mark_missing(features, options_.missing);
  apply_image_options(features);
  check_shape(features);
  return features;
}

Dataset Reader::read_whole(const DataSource& source) {
  FileContent content = read_content(source);
  Dataset data = content.table    ? encode_table(std::move(*content.table), source, true)
                 : content.libsvm ? place_libsvm(std::move(*content.libsvm))
                 : content.npy    ? read_npy(*content.npy, source)
                                  : std::move(*content.arrays);
  if (!content.groups.empty()) data.groups = std::move(content.groups);
  if (content.table && !data.files.empty())
    read_images_of_table(data, image_request(source), notify_);
  if (content.arrays && !content.are_pictures) mark_missing(data, options_.missing);
  const std::string& labels =
      source.labels.empty() && options_.needs.classes ? content.labels_beside : source.labels;
  if (!labels.empty())
    data.labels = parse_label_file(read_or_recall(labels, options_), labels, data);
  apply_image_options(data);
  check_shape(data);
  return data;
}

FileContent Reader::read_content(const DataSource& source) {
  const std::string& path = source.path;
  if (const auto names = is_folder(path) ? training_records_in(path) : std::vector<std::string>();
      !names.empty()) {
    return {.arrays = read_training_records(path, names, notify_),
            .are_pictures = true,
            .labels_beside = stl_labels_beside(Path(path) / names[0])};
  }
  const TableRequest request{options_, notify_, columns_.names,
                             shape_.empty() || options_.table.describes_new_rows,
                             new_rows_ && columns_.has_content() && columns_.role_count() == 1};
  if (const std::vector<ShardFile> parts = find_parts(source, options_, notify_); !parts.empty()) {
    if (!is_folder(parts[0].path)) return read_parts(source, parts, request);
    return {.arrays = read_image_folders(source, parts), .are_pictures = true};
  }
  if (!is_folder(path)) {
    require_readable_file(path);
    const std::string start = read_start(path, kSignatureSize);
    if (!is_readable_image(start)) return read_file_content(path, source.key, request);
  }
  return {.arrays = read_images(source), .are_pictures = true};
}

FolderRequest Reader::image_request(const DataSource& source) {
  const ImageShape shape = shape_.size() > 1 ? ImageShape::of(shape_) : requested_shape();
  const bool follows_training = shape_.size() > 1 && options_.images.size.empty();
  if (shape.channels == 2 || shape.channels > 3) {
    throw InputError(fmt::format("{} has grey or colour images, but the training rows are {}",
                                 source.path, shape.text()));
  }
  const bool needs_layout = (options_.needs.classes && source.labels.empty()) ||
                            (options_.needs.training_groups && !new_rows_);
  return {shape,
          follows_training,
          needs_layout,
          options_.bad_rows,
          [this](const ImageShape& usual) { return encodes(usual); },
          options_.has_first_rules()};
}

Dataset Reader::read_images(const DataSource& source) {
  return read_image_folder(source.path, image_request(source), notify_);
}

Dataset Reader::read_image_folders(const DataSource& source, const std::vector<ShardFile>& parts) {
  std::vector<std::string> folders;
  folders.reserve(parts.size());
  for (const ShardFile& part : parts) folders.push_back(part.path);
  Dataset data = nestgrad::read_image_folders(source.path, folders, image_request(source), notify_);
  if (data.groups.empty() && files_are_groups(options_))
    data.groups = groups_of_parts(source, parts, data.origin.parts, data.rows);
  return data;
}

Dataset Reader::encode_table(CellTable table, const DataSource& source, bool infers) {
  if (table.rows == 0) throw InputError(source.path + " has no rows below its header");
  if (options_.needs.time_series && !options_.has_first_rules()) {
    const TableRequest request{options_, notify_};
    const std::optional<Index> asset = find_asset_column(table, options_);
    if (asset) return read_long_table(std::move(table), *asset, columns_, request);
    keep_one_field(table, request);
  }
  Columns columns = roles_for(table, source);
  if (new_rows_ && !options_.needs.classes)
    std::ranges::replace(columns.roles, Columns::kLabel, Columns::kIgnored);
  if (new_rows_ && !options_.needs.training_groups) {
    std::ranges::replace(columns.roles, Columns::kGroup, Columns::kIgnored);
  }
  if (!shape_.empty()) return TableEncoder(std::move(table), columns, options_, notify_).encode();

  // This is the first file, so its training rows decide which kind each column is.
  const bool some = !source.rows.empty() && source.rows[1] <= table.rows;
  const IndexRange training =
      some ? IndexRange{source.rows[0], source.rows[1]} : IndexRange{0, table.rows};
  const bool only_numbers = options_.needs.time_series || !options_.images.table_shape.empty();
  if (only_numbers || (!infers && options_.has_first_rules())) {
    columns.categorical = columns.dates = {};
  }
  columns.coded = !only_numbers && options_.embeds({columns.role_count()});
  TableEncoder encoder(std::move(table), columns, options_, notify_);
  columns_ = encoder.choose_inputs(training, infers && !only_numbers);
  return encoder.encode();
}

Dataset Reader::place_libsvm(Dataset data) {
  const bool flat = options_.images.table_shape.empty();
  if (shape_.empty()) {
    columns_ = flat ? index_columns(data, options_.needs.takes_sparse)
                    : index_columns_of_width(data, size_of(options_.images.table_shape));
  }
  // If the first file was LIBSVM too, its columns are named by their indices, and are reused.
  const auto is_index = [](const std::string& name) { return parse_number(name).has_value(); };
  const bool indexed = !columns_.names.empty() &&
                       columns_.role_count() == std::ssize(columns_.names) &&
                       std::ranges::all_of(columns_.names, is_index);
  place_in_columns(data, indexed ? columns_ : index_columns_of_width(data, size_of(shape_)),
                   notify_);
  if (!data.sparse()) mark_missing(data, options_.missing);
  return data;
}

Dataset Reader::read_npy(std::string_view bytes, const DataSource& source) {
  const std::vector<Index> shape = npy_shape(bytes, source.path);
  const bool has_only_features =
      !shape_.empty() && size_of(shape) == shape[0] * size_of(shape_) && !columns_.has_levels();
  if (shape.size() <= 2 && source.labels.empty() && !has_only_features) {
    return encode_table(parse_npy_table(bytes, source.path), source, false);
  }
  Dataset data = parse_npy(bytes, source.path);
  mark_missing(data, options_.missing);
  return data;
}

Columns Reader::roles_for(CellTable& table, const DataSource& source) const {
  const Index count = table.width();
  std::vector<std::string> names = table.names;
  const std::vector<Index> time_index =
      options_.needs.time_series ? time_index_columns(table, options_) : std::vector<Index>();
  read_time_index(table, time_index, options_.table.date_order);
  if (!columns_.roles.empty()) {
    // A list of strings in Python is written under this name, whatever the training column's was.
    if (new_rows_ && columns_.has_content() && names == std::vector<std::string>{"text"})
      names.clear();
    std::vector<std::string> unused = options_.columns.ignore;
    if (!options_.needs.classes) unused.push_back(options_.columns.label);
    const std::string id = new_rows_ ? options_.columns.id : "";
    if (!id.empty()) unused.push_back(id);
    Columns columns =
        match_columns(std::move(names), count, columns_, unused, new_rows_, source.path, notify_);
    if (!id.empty()) columns.id = find_column(columns, id, "data.id", source.path);
    return columns;
  }
  const std::vector<Index>& table_shape = options_.images.table_shape;
  const Index width = size_of(table_shape.empty() ? shape_ : table_shape);
  ColumnChoice choice = options_.columns;
  if (choice.label == kLastColumn && !table.declared_label.empty())
    choice.label = table.declared_label;
  if (choice.label == kLastColumn && options_.needs.classes && !options_.has_first_rules()) {
    if (const std::string other = label_beside_content(table); !other.empty()) choice.label = other;
  }
  const auto is_label = [&](const std::string& name) { return same_name(name, choice.label); };
  // A problem without classes may name a label column that only the validation file has.
  const bool label_only_in_validation =
      !options_.needs.classes && !options_.validation.path.empty() && !names.empty() &&
      !parse_number(choice.label) && std::ranges::none_of(names, is_label);
  if (!source.labels.empty() || label_only_in_validation) choice.label.clear();
  if (new_rows_ && count == width) choice = {};
  choice.ignore.insert(choice.ignore.end(), table.lists.begin(), table.lists.end());
  choice.time_index = time_index;
  for (const Index column : time_index) {
    notify_(fmt::format("{}: {} holds dates, and is no asset", source.path,
                        Columns{names, {}}.describe(column)));
  }
  return choose_columns(std::move(names), count, choice, source.path, notify_);
}

ImageShape Reader::requested_shape() const {
  const ImageOptions& images = options_.images;
  if (images.size.empty()) return {0, 0, images.channels};
  return {images.size.front(), images.size.back(), images.channels};
}

void Reader::apply_image_options(Dataset& data) {
  const std::vector<Index>& table_shape = options_.images.table_shape;
  const bool is_first = shape_.empty();
  if (!table_shape.empty() && data.shape.size() == 1) {
    if (size_of(table_shape) != data.width()) {
      throw InputError(fmt::format(
          "data.shape = [{}] makes {}, but the rows of {} have {}", fmt::join(table_shape, ", "),
          count_of(size_of(table_shape), "feature"), data.source, with_commas(data.width())));
    }
    data.shape = table_shape;
  } else if (is_first && !table_shape.empty() &&
             ImageShape::of(table_shape) != ImageShape::of(data.shape)) {
    notify_(fmt::format(
        "{} holds images of {}; data.shape describes only tables, and data.image_size resizes",
        data.source, ImageShape::of(data.shape).text()));
  }
  if (!options_.has_first_rules() && data.files.empty() && move_channels_last(data) &&
      channels_first_.insert(data.source).second) {
    notify_(fmt::format("{} has its channels first, and is read as images of {} x {} with {}",
                        data.source, data.shape[0], data.shape[1],
                        count_of(data.shape[2], "channel")));
  }
  const ImageShape request = requested_shape();
  if (request == ImageShape{} || data.has_content()) return;
  if (data.shape.size() > 1) {
    store_compactly(data);  // So that equal pixels are rounded alike, whatever their type.
    resize_rows(data, request.applied_to(ImageShape::of(data.shape)));
  } else if (is_first) {
    throw InputError(fmt::format(
        "data.image_size and data.channels need images, but the rows of {} are flat; give their "
        "height and width in data.shape",
        data.source));
  }
}

void Reader::check_shape(Dataset& data) {
  if (columns_.sparse && !data.sparse() && !columns_.has_content()) {
    throw InputError(data.source +
                     " must be in the LIBSVM format, as the sparse training rows are");
  }
  if (data.shape.size() == 3 && data.shape[2] == 1) data.shape.pop_back();
  if (data.shape.size() > 1 && encodes(ImageShape::of(data.shape))) return;
  if (shape_.empty()) shape_ = data.shape;
  const std::vector<Index> own = std::exchange(data.shape, shape_);
  const Index own_width = size_of(own);
  const bool either_flat = own.size() == 1 || shape_.size() == 1;
  if (own == shape_ || (either_flat && own_width == data.width())) return;
  throw InputError(fmt::format("the rows of {} have {} features, but the training rows have {}",
                               data.source, fmt::join(own, " x "), fmt::join(shape_, " x ")));
}

}  // namespace nestgrad
