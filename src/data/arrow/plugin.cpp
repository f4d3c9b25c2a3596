#include <arrow/api.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <cmath>
#include <stdexcept>

#include "data/arrow/backend.h"

namespace nestgrad {
namespace {

using Table = std::shared_ptr<arrow::Table>;
using Column = std::shared_ptr<arrow::ChunkedArray>;

void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok())
    throw std::runtime_error(status.message().substr(0, status.message().find('\n')));
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return result.MoveValueUnsafe();
}

/// A Parquet file, a Feather file or an Arrow stream in memory. No reader starts a thread.
class ArrowFile {
 public:
  ArrowFile(std::string_view bytes, arrow::MemoryPool* pool)
      : bytes_(bytes),
        input_(std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes))),
        pool_(pool) {
    ipc_.use_threads = false;
    ipc_.memory_pool = pool;
  }

  bool is_parquet() const { return bytes_.starts_with("PAR1"); }

  ArrowBackend::Size size() const {
    if (is_parquet()) {
      const auto metadata = parquet::ReadMetaData(input_);
      return {metadata->num_rows(), metadata->num_columns()};
    }
    if (is_stream()) return {0, 0};
    const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(input_, ipc_));
    return {checked(reader->CountRows()), reader->schema()->num_fields()};
  }

  Table read() const {
    Table table;
    if (is_parquet()) {
      parquet::ArrowReaderProperties properties;
      properties.set_pre_buffer(false);
      parquet::arrow::FileReaderBuilder builder;
      parquet::ReaderProperties pages(pool_);
      pages.set_page_checksum_verification(true);
      check(builder.Open(input_, pages));
      table = checked(
          checked(builder.memory_pool(pool_)->properties(properties)->Build())->ReadTable());
    } else if (is_stream()) {
      table = checked(checked(arrow::ipc::RecordBatchStreamReader::Open(input_, ipc_))->ToTable());
    } else {
      table = checked(checked(arrow::ipc::RecordBatchFileReader::Open(input_, ipc_))->ToTable());
    }
    check(table->ValidateFull());
    return table;
  }

 private:
  bool is_stream() const { return !bytes_.starts_with("ARROW1"); }

  std::string_view bytes_;
  std::shared_ptr<arrow::io::BufferReader> input_;
  arrow::MemoryPool* pool_;
  arrow::ipc::IpcReadOptions ipc_ = arrow::ipc::IpcReadOptions::Defaults();
};

/// Returns null if the cells have no such form, or would lose digits in it.
Column cast(const Column& column, const std::shared_ptr<arrow::DataType>& type,
            arrow::MemoryPool* pool) {
  arrow::compute::ExecContext context(pool);
  const arrow::Result<arrow::Datum> result =
      arrow::compute::Cast(column, type, arrow::compute::CastOptions::Safe(), &context);
  if (result.status().IsOutOfMemory()) throw std::bad_alloc();
  return result.ok() ? result->chunked_array() : nullptr;
}

/// Returns false if the column can be neither numbers nor texts.
bool convert(const Column& column, arrow::MemoryPool* pool, ArrowColumn& cells) {
  const arrow::Type::type type = column->type()->id();
  if (const Column numbers =
          arrow::is_numeric(type) ? cast(column, arrow::float64(), pool) : nullptr) {
    cells.is_single = type == arrow::Type::FLOAT || type == arrow::Type::HALF_FLOAT;
    cells.numbers.reserve(numbers->length());
    for (const auto& chunk : numbers->chunks()) {
      const auto& values = static_cast<const arrow::DoubleArray&>(*chunk);
      for (std::int64_t i = 0; i < values.length(); ++i) {
        cells.numbers.push_back(values.IsNull(i) ? NAN : values.Value(i));
      }
    }
    return true;
  }
  const Column texts = arrow::is_nested(type) ? nullptr : cast(column, arrow::large_utf8(), pool);
  if (!texts) return false;
  for (const auto& chunk : texts->chunks()) {
    for (const auto text : static_cast<const arrow::LargeStringArray&>(*chunk)) {
      for (const char letter : text.value_or("")) {
        if (letter != '\0') cells.texts += letter;
      }
      cells.texts += '\0';
    }
  }
  return true;
}

std::shared_ptr<arrow::Array> indices_of(const std::vector<std::int64_t>& rows) {
  return std::make_shared<arrow::Int64Array>(std::ssize(rows), arrow::Buffer::Wrap(rows));
}

/// Returns the column with these texts after its rows, in its own type.
Column extended(const Column& column, const std::vector<std::string>& texts) {
  if (texts.empty()) return column;
  arrow::StringBuilder builder;
  check(builder.AppendValues(texts));
  arrow::ArrayVector chunks = column->chunks();
  chunks.push_back(checked(arrow::compute::Cast(*checked(builder.Finish()), column->type())));
  return std::make_shared<arrow::ChunkedArray>(chunks);
}

std::string written(Table table, bool as_parquet) {
  const auto sink = checked(arrow::io::BufferOutputStream::Create());
  if (as_parquet) {
    check(parquet::arrow::WriteTable(
        *table, arrow::system_memory_pool(), sink, parquet::DEFAULT_MAX_ROW_GROUP_LENGTH,
        parquet::WriterProperties::Builder().compression(parquet::Compression::SNAPPY)->build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  } else {
    table = checked(arrow::DictionaryUnifier::UnifyTable(*table));
    const auto writer = checked(arrow::ipc::MakeFileWriter(sink, table->schema()));
    check(writer->WriteTable(*table));
    check(writer->Close());
  }
  return checked(sink->Finish())->ToString();
}

class Backend final : public ArrowBackend {
 public:
  Size size_of(std::string_view file) const override {
    return ArrowFile(file, arrow::system_memory_pool()).size();
  }

  ArrowTable read(std::string_view file, std::int64_t most_bytes) const override {
    // Half of the memory is for Arrow's table, and half for the copy that is returned.
    arrow::CappedMemoryPool pool(arrow::system_memory_pool(), most_bytes / 2);
    Table table = ArrowFile(file, &pool).read();
    const auto metadata = table->schema()->metadata();
    ArrowTable result{
        table->num_rows(), {}, {}, metadata ? metadata->Get("pandas").ValueOr("") : ""};
    const auto is_struct = [](auto& field) { return field->type()->id() == arrow::Type::STRUCT; };
    while (std::ranges::any_of(table->schema()->fields(), is_struct))
      table = checked(table->Flatten(&pool));
    for (int k = 0; k < table->num_columns(); ++k) {
      ArrowColumn cells{table->field(k)->name(), {}, false, {}};
      if (!convert(table->column(k), &pool, cells)) {
        result.left_out.push_back(cells.name);
        continue;
      }
      most_bytes -= std::ssize(cells.texts) + 8 * std::ssize(cells.numbers);
      if (most_bytes < pool.bytes_allocated()) throw std::bad_alloc();
      result.columns.push_back(std::move(cells));
    }
    return result;
  }

  std::string relabel(const std::vector<std::string>& files,
                      const ArrowRelabelling& change) const override {
    arrow::MemoryPool* pool = arrow::system_memory_pool();
    std::vector<Table> parts;
    parts.reserve(files.size());
    for (const std::string& file : files) parts.push_back(ArrowFile(file, pool).read());
    const Table whole = checked(arrow::ConcatenateTables(parts));
    const int label = whole->schema()->GetFieldIndex(change.label_column);
    if (label < 0) throw std::runtime_error("the label is not one of its own columns");
    const Column labels =
        checked(arrow::compute::Take(extended(whole->column(label), change.new_labels),
                                     indices_of(change.label_rows)))
            .chunked_array();
    Table table = std::ssize(change.rows) == whole->num_rows()
                      ? whole
                      : checked(arrow::compute::Take(whole, indices_of(change.rows))).table();
    table = checked(table->SetColumn(label, whole->field(label), labels));
    return written(table, ArrowFile(files[0], pool).is_parquet());
  }
};

}  // namespace
}  // namespace nestgrad

extern "C" const nestgrad::ArrowBackend* nestgrad_arrow_backend() {
  static const nestgrad::Backend kBackend;
  return &kBackend;
}
