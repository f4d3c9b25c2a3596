#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A row or an image that could not be read.
struct BadRow {
  std::string file;
  /// Its number among all rows of the data set. A bad row keeps its number, so that those of the
  /// other rows are still their positions in the file.
  Index row = 0;
  /// A message that starts with the place of the fault.
  std::string reason;
  /// The row's text, if it has any.
  std::string content = {};
  std::string id = {};
};

/// The `data.bad_rows` key.
enum class BadRowPolicy { kRefuse, kSkip };

/// Adds `row` to `bad_rows`, or throws its reason as an InputError if the policy is to refuse.
void reject_row(BadRow row, BadRowPolicy policy, std::vector<BadRow>& bad_rows);

/// What the cells of a table of assets are. A gross return is 1 plus the return.
enum class AssetValues { kReturns, kPrices, kGrossReturns };

/// What a file shows of a time series, besides its values.
struct SeriesOrigin {
  /// The position of the column of dates, or -1.
  Index date_column = -1;
  /// Whether Origin::times are seconds since 1970. Otherwise they only order the rows.
  bool has_calendar = false;
  /// What the values are, if the name of their column says so.
  std::optional<AssetValues> named_values = {};
  /// If the file had a row for each date and asset, this returns "FILE:LINE: column 'NAME'" for the
  /// cell that gave an asset its value in the period of this number.
  std::function<std::string(Index number, const std::string& asset)> place_of_cell = {};
};

/// How a data set's rows relate to their file. Only rank 0 has this, for messages and output files.
struct Origin {
  /// One of several files whose rows were joined, and the number of its first row among them all.
  struct Part {
    std::string path;
    Index first_row = 0;
  };

  /// Returns "FILE:LINE" or "FILE, row N" for a row, which has this `number` in `source`.
  std::string place(const std::string& source, Index row, Index number) const;
  /// Returns the file that holds the row of this number.
  Part part_of(const std::string& source, Index number) const;

  /// The format as it was read, such as "text in UTF-8, separated by ','".
  std::string format = {};
  /// The line of its file on which each row starts, or 0 if that file has no lines. It is empty if
  /// no file has.
  std::vector<Index> lines = {};
  /// This is empty if all rows come from one file.
  std::vector<Part> parts = {};
  /// Each row's number in the file. It is empty if no row was left out between the others.
  std::vector<Index> numbers = {};
  std::vector<BadRow> bad_rows = {};
  /// How many rows were left out, because they were bad or had no label.
  Index left_out = 0;
  /// If the chosen column of a table cannot be the label, this names the columns that could.
  std::string label_advice = {};
  /// For a time series with dates, a number for each row that is larger the later the row is.
  std::vector<double> times = {};
  /// For such a series, each row's date as the file gives it.
  std::vector<std::string> dates = {};
  SeriesOrigin series = {};
  /// The folder in which the paths of the rows' images start.
  std::string image_folder = {};
  /// The name of the id column and each row's id, as written. Both are empty if there is none.
  std::string id_name = {};
  std::vector<std::string> ids = {};
  /// Whether a model seems to have changed labels before, as in the cleaned.csv of an earlier run.
  bool was_cleaned = false;
};

/// Returns the name under which a column of the user's stands beside the comma-separated names of
/// nestgrad's `own`. That is its own name, followed by "_input" if one of those has it already.
std::string name_beside(std::string_view own, std::string name);
/// Appends such a name to a CSV header, unless the name is empty.
std::string with_input_column(const std::string& header, const std::string& name);

}  // namespace nestgrad
