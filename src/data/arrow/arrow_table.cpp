#include "data/arrow/arrow_table.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/memory.h"
#include "data/formats/signatures.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::vector<std::string> names_in_frame(const nlohmann::json& frame) {
  std::vector<std::string> names;
  if (!frame.is_object() || !frame.contains("columns")) return names;
  for (const nlohmann::json& column : frame["columns"]) {
    if (column.contains("name") && column["name"].is_string()) names.push_back(column["name"]);
  }
  return names;
}

void put_index_first(ArrowTable& table, const nlohmann::json& frame) {
  if (!frame.is_object() || !frame.contains("index_columns")) return;
  const nlohmann::json& index = frame["index_columns"];
  std::stable_partition(table.columns.begin(), table.columns.end(), [&](const ArrowColumn& column) {
    return std::find(index.begin(), index.end(), column.name) != index.end();
  });
  if (!table.columns.empty() && table.columns[0].name == "__index_level_0__")
    table.columns[0].name.clear();
}

}  // namespace

const ArrowBackend& arrow_backend(const std::string& source) {
#ifdef NESTGRAD_ARROW_PLUGIN
  // The run path of the program or the library leads to the plug-in.
  void* plugin = dlopen(NESTGRAD_ARROW_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  if (void* entry = plugin != nullptr ? dlsym(plugin, kArrowEntryPoint) : nullptr) {
    return *reinterpret_cast<const ArrowBackend* (*)()>(entry)();
  }
  const std::string cause = fmt::format("cannot load its part for Apache Arrow ({})", dlerror());
#else
  const std::string cause = "was built without Apache Arrow";
#endif
  throw InputError(fmt::format(
      "{} is a Parquet or Feather file, and this nestgrad {}; save it as CSV", source, cause));
}

CellTable parse_arrow(std::string_view bytes, const std::string& source, const Notify& notify) {
  const ArrowBackend& backend = arrow_backend(source);
  CellTable table(source, is_parquet(bytes) ? "Parquet" : "Feather");
  ArrowTable read;
  try {
    const ArrowBackend::Size size = backend.size_of(bytes);
    table.require_room(static_cast<double>(size.rows), size.columns);
    read = backend.read(bytes, static_cast<std::int64_t>(memory_limit() * 2 / 3));
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw InputError(fmt::format("{} unpacks to more than {}, which is a third of the memory here",
                                 source, size_text(memory_limit() / 3)));
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} is damaged or cut short: it cannot be read as {} ({})", source,
                                 table.origin.format, error.what()));
  }
  if (!read.left_out.empty()) {
    notify(fmt::format("{}: left out {}, whose cells are lists or bytes", source,
                       quote_some(read.left_out)));
  }
  if (read.columns.empty()) throw InputError(source + " has no columns");
  const auto frame = nlohmann::json::parse(read.pandas_metadata, nullptr, false);
  put_index_first(read, frame);
  table.frame_names = names_in_frame(frame);
  table.rows = read.rows;
  for (ArrowColumn& column : read.columns) {
    table.names.push_back(column.name);
    table.columns.push_back(column.texts.empty()
                                ? Cells(std::move(column.numbers), column.is_single)
                                : Cells(std::move(column.texts), read.rows));
  }
  return table;
}

}  // namespace nestgrad
