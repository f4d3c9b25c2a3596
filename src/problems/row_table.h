#pragma once

#include <functional>
#include <string>

#include "base/text.h"
#include "data/dataset.h"
#include "model/input_batch.h"

namespace nestgrad {

/// Returns a CSV table with a line for each of `rows`. A line holds the row's number in the data
/// file, then `cells(row)`, and then the image's file name if the data is a folder of images.
/// `header` names the columns that `cells` returns.
inline std::string row_table(const Dataset& data, const std::string& header, Rows rows,
                             const std::function<std::string(Index)>& cells) {
  std::string text = "row," + header + (data.files.empty() ? "\n" : ",file\n");
  for (const Index row : rows) {
    text += std::to_string(data.number_of(row)) + ',' + cells(row);
    if (!data.files.empty()) text += ',' + csv_cell(data.files[row]);
    text += '\n';
  }
  return text;
}

}  // namespace nestgrad
