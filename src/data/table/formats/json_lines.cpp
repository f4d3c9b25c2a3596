#include "data/table/formats/json_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <utility>

#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";
constexpr const char* kRecordsAdvice =
    "write an object for each row, as pandas does with to_json(orient=\"records\", lines=True)";

/// Returns whether a line is a comment, or a fence that was copied with the text.
bool is_remark_line(std::string_view line) {
  return line.starts_with("//") || line.starts_with("```");
}

std::string_view without_remarks(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(kJsonSpace), text.size()));
    if (!is_remark_line(text)) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

/// Replaces NaN and Infinity, which Python writes although JSON has neither, by null.
std::string with_nulls(std::string_view text) {
  std::string json;
  for (bool in_string = false; !text.empty();) {
    std::size_t length = 0;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    const std::string_view next = text.substr(0, length > 0 ? length : text[0] == '\\' ? 2 : 1);
    json += length > 0 ? "null" : next;
    in_string = in_string != (next == "\"");
    text.remove_prefix(next.size());
  }
  return json;
}

/// Adds records to a table, which gains a column for each new key.
class RecordCollector {
 public:
  using Fields = std::vector<std::pair<std::string, std::string>>;

  explicit RecordCollector(CellTable& table) : table_(table) {}

  void add(const Fields& fields, Index line) {
    // A new key is placed after the one before it, so that the last column stays the last.
    auto place = order_.begin();
    for (const auto& [key, text] : fields) {
      if (place == order_.end() || table_.names[*place] != key) {
        const auto [entry, is_new] = places_.try_emplace(key);
        if (is_new) entry->second = order_.insert(place, add_column(key));
        place = entry->second;
      }
      Cells& column = table_.columns[*place++];
      if (column.size() == table_.rows) column.add(text);
    }
    for (Cells& column : table_.columns) {
      if (column.size() == table_.rows) column.add("");
    }
    table_.end_row(line);
  }

  void sort_columns() {
    std::vector<std::string> names;
    std::vector<Cells> columns;
    for (const Index column : order_) {
      names.push_back(std::move(table_.names[column]));
      columns.push_back(std::move(table_.columns[column]));
    }
    table_.names = std::move(names);
    table_.columns = std::move(columns);
  }

 private:
  Index add_column(const std::string& key) {
    if (table_.rows > 0) table_.require_room(static_cast<double>(table_.rows), table_.width());
    table_.names.push_back(key);
    table_.columns.emplace_back(std::string(table_.rows, '\0'), table_.rows);
    return table_.width() - 1;
  }

  CellTable& table_;
  std::list<Index> order_;
  std::unordered_map<std::string, std::list<Index>::iterator> places_;
};

/// Receives the events of nlohmann's parser, and turns each object into a flat record.
class RecordHandler final : public nlohmann::json_sax<nlohmann::json> {
 public:
  RecordHandler(CellTable& table, bool in_array) : collector(table), in_array_(in_array) {}

  /// Returns false and sets `fault` if the text is not valid. A record that stands alone is added
  /// only if all of its line is.
  bool parse(std::string_view text, Index line) {
    line_ = line;
    depth_ = lists_open_ = 0;
    prefixes_.clear();
    fields_.clear();
    const bool has_nan = text.find("NaN") != std::string_view::npos ||
                         text.find("Infinity") != std::string_view::npos;
    const std::string mended = has_nan ? with_nulls(text) : "";
    if (!nlohmann::json::sax_parse(has_nan ? mended : text, this)) return false;
    if (!in_array_) collector.add(fields_, line_);
    return true;
  }

  bool null() override { return value(lists_open_ > 0 ? "null" : ""); }
  bool boolean(bool flag) override { return value(flag ? "true" : "false"); }
  bool number_integer(number_integer_t number) override { return value(std::to_string(number)); }
  bool number_unsigned(number_unsigned_t number) override { return value(std::to_string(number)); }
  bool number_float(number_float_t /*number*/, const string_t& text) override {
    return value(text);
  }
  bool string(string_t& text) override {
    std::erase(text, '\0');
    return value(lists_open_ > 0 ? nlohmann::json(text).dump() : text);
  }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    constexpr Index kDeepest = 16;
    if (lists_open_ > 0) return add_to_list("{");
    if (++depth_ > kDeepest) return fail(fmt::format("its objects nest over {} deep", kDeepest));
    if (depth_ == 1) fields_.clear();
    prefixes_.push_back(depth_ == 1 ? "" : key_ + '.');
    return true;
  }
  bool key(string_t& name) override {
    constexpr std::size_t kLongest = 1000;
    if (lists_open_ > 0) return add_to_list(nlohmann::json(name).dump() + ':');
    key_ = prefixes_.back() + name;
    return key_.size() <= kLongest || fail(fmt::format("a key has over {} letters", kLongest));
  }
  bool end_object() override {
    if (lists_open_ > 0) return add_to_list("}");
    prefixes_.pop_back();
    if (--depth_ == 0 && in_array_) collector.add(fields_, line_);
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    if (depth_ == 0) return (in_array_ && !std::exchange(has_opened_, true)) || value("");
    if (lists_open_++ == 0) {
      lists.insert(key_);
      fields_.emplace_back(key_, "");
    }
    return add_to_list("[");
  }
  bool end_array() override {
    if (depth_ == 0) return true;
    --lists_open_;
    return add_to_list("]");
  }
  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const std::size_t at = message.find("at line ");
    const bool has_line = in_array_ && at != std::string_view::npos;
    return fail(fmt::format(
        "this is not valid JSON, {}near {}",
        has_line ? fmt::format("{}, ", message.substr(at, message.find(',', at) - at)) : "",
        quote(token)));
  }

  RecordCollector collector;
  /// The keys whose values are lists.
  std::set<std::string> lists;
  std::string fault;
  bool has_plain_field = false;

 private:
  bool value(const std::string& text) {
    if (depth_ == 0) return fail(fmt::format("a row is not a JSON object; {}", kRecordsAdvice));
    if (lists_open_ > 0) return add_to_list(text);
    fields_.emplace_back(key_, text);
    has_plain_field = has_plain_field || depth_ == 1;
    return true;
  }

  /// Writes the current list out again, so that a copy of the table can have it.
  bool add_to_list(const std::string& token) {
    std::string& list = fields_.back().second;
    const bool follows_item =
        !list.empty() && list.back() != '[' && list.back() != '{' && list.back() != ':';
    if (follows_item && token != "]" && token != "}") list += ',';
    list += token;
    return true;
  }

  bool fail(std::string reason) {
    fault = std::move(reason);
    return false;
  }

  bool in_array_;
  bool has_opened_ = false;
  Index line_ = 0;
  Index depth_ = 0;
  Index lists_open_ = 0;
  std::string key_;
  /// What each open object puts before its keys.
  std::vector<std::string> prefixes_;
  RecordCollector::Fields fields_;
};

}  // namespace

bool is_json(std::string_view text) {
  text = without_remarks(text);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view inner =
      text.substr(std::min(text.find_first_not_of(kJsonSpace, 1), text.size()));
  if (text[0] == '{')
    return inner.starts_with('"') || inner.starts_with('}') || inner.starts_with('\'');
  return inner.starts_with('{') || inner.starts_with('[') ||
         nlohmann::json::accept(text.substr(0, text.find_first_of("\r\n")));
}

CellTable parse_json(std::string_view text, const std::string& source,
                     const TableRequest& request) {
  const bool is_array = without_remarks(text).starts_with('[');
  CellTable table(source, is_array ? "a JSON array" : "JSON lines");
  RecordHandler handler(table, is_array);
  if (is_array) {
    if (!handler.parse(without_remarks(text), 0)) throw InputError(source + ": " + handler.fault);
    table.origin.lines.clear();
  } else {
    for_each_line(text, [&](std::string_view written, Index line) {
      std::string_view record = trim(written);
      if (record.ends_with(',')) record.remove_suffix(1);
      if (record.empty() || is_remark_line(record) || handler.parse(record, line)) return;
      if (record == "{") {
        throw InputError(
            fmt::format("{}:{}: an object spans several lines; {}", source, line, kRecordsAdvice));
      }
      table.add_bad_row(line, handler.fault, written, request.options.bad_rows);
    });
  }
  if (table.width() == 0 || (table.rows == 1 && !handler.has_plain_field)) {
    throw InputError(fmt::format("{} is JSON, but has no records; {}", source, kRecordsAdvice));
  }
  handler.collector.sort_columns();
  table.lists.assign(handler.lists.begin(), handler.lists.end());
  if (!table.lists.empty()) {
    request.notify(fmt::format("{}: left out the lists under {}", source, quote_some(table.lists)));
  }
  return table;
}

}  // namespace nestgrad
