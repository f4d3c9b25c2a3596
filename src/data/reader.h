#pragma once

#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/formats/csv_dialect.h"
#include "data/formats/hdf5_data.h"
#include "data/image/image.h"

namespace nestgrad {

/// Reads a run's files, in any format, so that their features line up with the first file's.
class Reader {
 public:
  Reader(DataOptions options, Notify notify)
      : options_(std::move(options)), notify_(std::move(notify)) {}
  /// For new rows, to line up with a model's training data. A table's labels and groups are read
  /// only if `options.needs` has them.
  Reader(DataOptions options, Notify notify, Columns columns, std::vector<Index> shape);

  Dataset read(const DataSource& source);
  /// All of an HDF5 file's rows but their features.
  Dataset read_outline(const DataSource& source);
  /// Applies the options to features that come straight from such a file.
  Dataset treated(Dataset features);

  /// Of the first file.
  const Columns& columns() const { return columns_; }

 private:
  Dataset outline_of(const Hdf5Data& file, const DataSource& source);
  Dataset read_whole(const DataSource& source);
  /// These two set `labels` to the file that convention puts beside the data, if there is one.
  Dataset read_folder(const DataSource& source, std::string& labels);
  Dataset read_file(const DataSource& source, std::string& labels);
  Dataset read_images(const DataSource& source) const;
  Dataset read_libsvm(const std::string& text, const DataSource& source);
  /// A matrix with no file of labels is a table without a header.
  Dataset read_npy(std::string_view bytes, const DataSource& source);
  Dataset read_table(const std::string& text, const DataSource& source);
  /// With those roles ignored that new rows have no use for.
  Columns as_needed(Columns columns) const;
  bool has_header(const CsvDialect& dialect) const;
  Columns roles_for(std::vector<std::string> names, const CsvDialect& dialect,
                    const DataSource& source) const;
  ImageShape requested_shape() const;
  void apply_image_options(Dataset& data) const;
  void check_shape(Dataset& data);

  DataOptions options_;
  Notify notify_;
  bool new_rows_ = false;
  Columns columns_;
  std::vector<Index> shape_;
  /// The last file, when only some of its rows were taken: the next source often takes others.
  DataSource kept_source_;
  Dataset kept_;
};

}  // namespace nestgrad
