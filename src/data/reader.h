#pragma once

#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/formats/csv_dialect.h"
#include "data/formats/hdf5_data.h"
#include "data/image/image.h"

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
  Dataset outline_of(const Hdf5Data& file, const DataSource& source);
  /// Reads all rows of a source that is not HDF5, even if `source.rows` selects only some.
  Dataset read_whole(const DataSource& source);
  /// These two functions also set `labels` to the path of the label file that accompanies the data
  /// by the format's convention, if there is one.
  Dataset read_folder(const DataSource& source, std::string& labels);
  Dataset read_file(const DataSource& source, std::string& labels);
  Dataset read_images(const DataSource& source) const;
  Dataset read_libsvm(const std::string& text, const DataSource& source);
  /// A matrix with no separate label file is treated as a table without a header, unless its width
  /// shows that it holds only the features.
  Dataset read_npy(std::string_view bytes, const DataSource& source);
  Dataset read_table(const std::string& text, const DataSource& source);
  /// When new rows are read, marks the label and group columns as ignored unless they are needed.
  Columns ignore_unneeded(Columns columns) const;
  bool has_header(const CsvDialect& dialect) const;
  /// Decides what each column of a table is for: by matching it to the first file's columns if
  /// there are any, and otherwise from the options.
  Columns roles_for(std::vector<std::string> names, const CsvDialect& dialect,
                    const DataSource& source) const;
  ImageShape requested_shape() const;
  void apply_image_options(Dataset& data) const;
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
  /// The whole of the last file from which a range of rows was taken. It is cached because the next
  /// source is often another range of the same file.
  DataSource cached_source_;
  Dataset cached_;
};

}  // namespace nestgrad
