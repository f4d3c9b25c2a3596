#pragma once

#include <set>
#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/file_content.h"
#include "data/formats/hdf5/hdf5_data.h"
#include "data/formats/shard_files.h"
#include "data/image/image.h"
#include "data/image/image_folder.h"

namespace nestgrad {

/// Reads a run's data files, and detects the format of each from its content.
///
/// The first file that is read fixes the columns and the shape of a row. Later files are matched to
/// it, so that a feature has the same position in every set. Bad input throws an InputError.
class Reader {
 public:
  Reader(DataOptions options, Notify notify)
      : options_(std::move(options)), notify_(std::move(notify)) {}
  /// Creates a reader of new rows for a trained model, given the `columns` and `shape` of its
  /// training data. A table's labels and groups are read only if `options.needs` asks for them.
  Reader(DataOptions options, Notify notify, Columns columns, std::vector<Index> shape);

  /// Returns the rows that can be used: it leaves out those that lack a label that is needed, and
  /// bad ones if `options.bad_rows` allows that.
  Dataset read(const DataSource& source);
  /// Reads an HDF5 file's shape, labels and groups, but not its features. This is the first step of
  /// loading sharded data.
  Dataset read_outline(const DataSource& source);
  /// Prepares features that were read directly from an HDF5 file: it marks missing values, applies
  /// the image options and checks the shape.
  Dataset prepare_features(Dataset features);

  /// Returns the columns of the first file.
  const Columns& columns() const { return columns_; }

 private:
  /// Reads the rows that `source.rows` selects, whether they can be used or not.
  Dataset read_range(const DataSource& source);
  Dataset outline_of(const Hdf5Data& file, const DataSource& source);
  /// Reads all rows of a source that is not HDF5, even if `source.rows` selects only some.
  Dataset read_whole(const DataSource& source);
  FileContent read_content(const DataSource& source);
  Dataset read_images(const DataSource& source);
  Dataset read_image_folders(const DataSource& source, const std::vector<ShardFile>& parts);
  FolderRequest image_request(const DataSource& source);
  /// Whether images go to an encoder. With "auto", the first file decides: they do if they look
  /// like photographs, which are in colour and not tiny.
  bool encodes(const ImageShape& shape);
  /// Replaces arrays of pixels that go to an encoder by one feature, and keeps them as `pictures`.
  void set_pictures_aside(Dataset& data);
  Dataset place_libsvm(Dataset data);
  /// A matrix with no separate label file is treated as a table without a header, unless its width
  /// shows that it holds only the features.
  Dataset read_npy(std::string_view bytes, const DataSource& source);
  /// With `infers` unset, the columns of a first table are numbers unless they are declared.
  Dataset encode_table(CellTable table, const DataSource& source, bool infers);
  /// Decides what each column of a table is for: by matching it to the first file's columns if
  /// there are any, and otherwise from the options.
  Columns roles_for(CellTable& table, const DataSource& source) const;
  ImageShape requested_shape() const;
  void apply_image_options(Dataset& data);
  /// Records the shape of the first file, or checks that a later file has that shape. A flat row
  /// and an image match if they have the same number of values.
  void check_shape(Dataset& data);

  DataOptions options_;
  Notify notify_;
  /// Whether this reads new rows for a trained model.
  bool new_rows_ = false;
  /// These describe the first file, and are empty until it has been read.
  Columns columns_;
  std::vector<Index> shape_;
  std::optional<bool> encodes_images_;
  /// The files whose images were found to have their channels first.
  std::set<std::string> channels_first_;
  /// The whole of the last file from which a range of rows was taken. It is cached because the next
  /// source is often another range of the same file.
  DataSource cached_source_;
  Dataset cached_;
};

}  // namespace nestgrad
