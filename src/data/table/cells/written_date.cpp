#include "data/table/cells/written_date.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace nestgrad {
namespace {

/// Returns the position of the name that starts with `word`, counted from 1, or 0.
int position_among(std::string_view word, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

/// Splits a cell into the numbers of its date, the name of its month, and its time.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : text_(text) {}

  std::optional<WrittenDate> scan() {
    while (!text_.empty()) {
      if (is_digit(text_[0]) ? !take_number() : is_letter(text_[0]) ? !take_word() : !take_mark()) {
        return std::nullopt;
      }
    }
    WrittenDate date = day();
    if (std::isnan(date.day_first) && std::isnan(date.month_first)) return std::nullopt;
    return WrittenDate{date.day_first + time_.value_or(0), date.month_first + time_.value_or(0)};
  }

 private:
  /// A run of digits, and the mark that follows it.
  struct Field {
    int value = 0;
    int digits = 0;
    char mark = 0;
  };

  Field take_field() {
    Field field;
    for (; !text_.empty() && is_digit(text_[0]); text_.remove_prefix(1)) {
      if (++field.digits <= 4) field.value = 10 * field.value + (text_[0] - '0');
    }
    field.mark = text_.empty() ? '\0' : text_[0];
    return field;
  }

  Field take_next_field() {
    text_.remove_prefix(1);
    return take_field();
  }

  bool take_number() {
    const Field field = take_field();
    if (field.mark == ':') return !time_ && take_time(field);
    if (count_ == fields_.size() || field.digits > 4) return false;
    fields_[count_++] = field;
    return true;
  }

  bool take_time(Field hour) {
    const Field minute = take_next_field();
    const Field second = minute.mark == ':' ? take_next_field() : Field{0, 2, 0};
    if (second.mark == '.') take_next_field();
    time_ = 3600 * hour.value + 60 * minute.value + second.value;
    return hour.digits <= 2 && hour.value < 24 && minute.digits == 2 && minute.value < 60 &&
           second.digits == 2 && second.value <= 60;
  }

  bool take_word() {
    const std::size_t length = std::ranges::find_if_not(text_, is_letter) - text_.begin();
    const std::string word = lower_case(text_.substr(0, length));
    text_.remove_prefix(length);
    if (time_ && (word == "am" || word == "pm")) {
      constexpr int kHalfADay = 43200;
      time_ = *time_ % kHalfADay + (word == "pm" ? kHalfADay : 0);
      return true;
    }
    if (const int month =
            position_among(word, {"january", "february", "march", "april", "may", "june", "july",
                                  "august", "september", "october", "november", "december"})) {
      starts_with_month_ = count_ == 0 && text_.starts_with('-');
      return std::exchange(month_, month) == 0;
    }
    const bool is_zone =
        time_ && (word == "z" || word == "utc" || (length <= 4 && word.ends_with('t')));
    return is_zone || is_one_of(word, {"t", "st", "nd", "rd", "th", "at", "of"}) ||
           position_among(word, {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday",
                                 "sunday"}) > 0;
  }

  bool take_mark() {
    if (time_ && count_ > 0 && (text_[0] == '+' || text_[0] == '-')) {
      // This is the offset of a time zone.
      if (take_next_field().mark == ':') take_next_field();
      return true;
    }
    const bool separates = std::string_view(" -/.,").find(text_[0]) != std::string_view::npos;
    text_.remove_prefix(1);
    return separates;
  }

  static int year_of(Field field) {
    if (field.digits == 4) return field.value;
    return field.digits != 2 ? 0 : field.value + (field.value < 40 ? 2000 : 1900);
  }

  WrittenDate day() const {
    const auto only = [](int year, int month, int day) {
      const double start = seconds_of_day(year, month, day);
      return WrittenDate{start, start};
    };
    const auto [a, b, c] = fields_;
    if (month_ > 0) {
      if (count_ == 1 && a.digits == 4) return only(a.value, month_, 1);
      // A spreadsheet shows a month as Dec-19.
      if (count_ == 1 && starts_with_month_) return only(year_of(a), month_, 1);
      if (count_ != 2) return {NAN, NAN};
      return a.digits == 4 ? only(a.value, month_, b.value) : only(year_of(b), month_, a.value);
    }
    if (count_ == 0 && time_) return {0, 0};
    if (count_ == 2 && a.digits == 4 && (a.mark == '-' || a.mark == '/') && b.digits == 2)
      return only(a.value, b.value, 1);
    if (count_ == 2 && a.digits == 2 && a.mark == '/' && b.digits == 4)
      return only(b.value, a.value, 1);
    if (count_ != 3 || a.mark != b.mark || a.mark == ' ' || a.mark == ',') return {NAN, NAN};
    if (a.digits == 4) return only(a.value, b.value, c.value);
    // Only those who put the day first write points, and 1.2.10 is the version of a program.
    if (a.mark == '.') {
      return c.digits == 4 || b.digits == 2 ? only(year_of(c), b.value, a.value) : only(0, 0, 0);
    }
    return {seconds_of_day(year_of(c), b.value, a.value),
            seconds_of_day(year_of(c), a.value, b.value)};
  }

  std::string_view text_;
  std::array<Field, 3> fields_{};
  std::size_t count_ = 0;
  int month_ = 0;
  bool starts_with_month_ = false;
  std::optional<int> time_;
};

}  // namespace

std::optional<WrittenDate> parse_written_date(std::string_view cell) {
  constexpr std::size_t kLongest = 48;
  return cell.size() > kLongest ? std::nullopt : DateScanner(cell).scan();
}

double seconds_of_day(int year, int month, int day) {
  if (year < 1000 || month > 12 || day > 31) return NAN;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return NAN;
  return kSecondsInADay *
         static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

double seconds_of_serial(double serial) {
  constexpr double kSerialOf1970 = 25569;
  return std::round((serial - kSerialOf1970) * kSecondsInADay);
}

std::string iso_date(double seconds) {
  const double days = std::floor(seconds / kSecondsInADay);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(static_cast<int>(days)))};
  const auto time = static_cast<int>(seconds - days * kSecondsInADay);
  std::string day =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (time == 0) return day;
  return fmt::format("{} {:02}:{:02}:{:02}", day, time / 3600, time / 60 % 60, time % 60);
}

}  // namespace nestgrad
