#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The interface of the plug-in that reads and writes Parquet and Feather through Apache Arrow. It
// is loaded only when such a file is met, since Arrow is far larger than nestgrad. The plug-in uses
// nothing of nestgrad's but this header, and reports a failure as a std::exception.

namespace nestgrad {

struct ArrowColumn {
  std::string name;
  /// A column of numbers that doubles hold exactly has them here, with NaN for null.
  std::vector<double> numbers;
  bool is_single = false;
  /// Any other column has each cell's text here, followed by a NUL. Dates are in ISO form.
  std::string texts;
};

struct ArrowTable {
  std::int64_t rows = 0;
  std::vector<ArrowColumn> columns;
  /// The columns whose cells have no text, such as lists.
  std::vector<std::string> left_out;
  /// The JSON in which pandas describes the frame that it saved, if it did.
  std::string pandas_metadata;
};

/// Says how to copy a table with other labels.
struct ArrowRelabelling {
  std::string label_column;
  /// The rows to copy.
  std::vector<std::int64_t> rows;
  /// For each of them, the row whose label it gets. The numbers after the table's last row stand
  /// for the `new_labels`.
  std::vector<std::int64_t> label_rows;
  std::vector<std::string> new_labels;
};

class ArrowBackend {
 public:
  struct Size {
    std::int64_t rows;
    std::int64_t columns;
  };

  virtual ~ArrowBackend() = default;

  /// Returns the size that a file claims, without unpacking it.
  virtual Size size_of(std::string_view file) const = 0;
  /// Throws std::bad_alloc instead of using more than `most_bytes`.
  virtual ArrowTable read(std::string_view file, std::int64_t most_bytes) const = 0;
  /// Joins the files, and returns them as one file of the same format, types and metadata.
  virtual std::string relabel(const std::vector<std::string>& files,
                              const ArrowRelabelling& change) const = 0;
};

/// The name of the plug-in's one function, which returns a `const ArrowBackend*`.
inline constexpr const char* kArrowEntryPoint = "nestgrad_arrow_backend";

}  // namespace nestgrad
