#include "data/table/formats/xml_events.h"

#include <fmt/core.h>

#ifdef NESTGRAD_HAS_EXPAT
#include <expat.h>
#endif

#include <exception>

#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

}  // namespace

std::string_view XmlAttributes::operator[](std::string_view name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (without_prefix(pair[0]) == name) return pair[1];
  }
  return {};
}

#ifdef NESTGRAD_HAS_EXPAT
namespace {

/// The state behind Expat's callbacks.
struct XmlParse {
  /// Runs `work`. An exception must not pass through Expat, so it is kept, and ends the parse.
  template <class Work>
  static void guard(void* self, const Work& work) {
    auto& parse = *static_cast<XmlParse*>(self);
    try {
      if (!parse.failure) work(parse);
    } catch (...) {
      parse.failure = std::current_exception();
      XML_StopParser(parse.parser.get(), XML_FALSE);
    }
  }

  static void on_start(void* self, const char* name, const char** attributes) {
    guard(self, [&](XmlParse& parse) {
      constexpr int kDeepest = 100;
      if (++parse.depth > kDeepest) throw InputError(parse.place + " is nested too deeply");
      parse.text.clear();
      parse.events.start(without_prefix(name), XmlAttributes(attributes));
    });
  }

  static void on_end(void* self, const char* name) {
    guard(self, [&](XmlParse& parse) {
      --parse.depth;
      if (parse.events.end) parse.events.end(without_prefix(name), parse.text);
      parse.text.clear();
    });
  }

  static void on_text(void* self, const char* text, int length) {
    guard(self, [&](XmlParse& parse) { parse.text.append(text, length); });
  }

  void feed(std::string_view piece) {
    const int size = static_cast<int>(piece.size());
    if (XML_Parse(parser.get(), piece.data(), size, size == 0 ? 1 : 0) == XML_STATUS_OK) return;
    if (failure) std::rethrow_exception(failure);
    throw InputError(
        fmt::format("{} is damaged ({})", place, XML_ErrorString(XML_GetErrorCode(parser.get()))));
  }

  const XmlEvents& events;
  std::string place;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser{XML_ParserCreate(nullptr),
                                                                 XML_ParserFree};
  std::string text = {};
  int depth = 0;
  std::exception_ptr failure = {};
};

}  // namespace

void read_xml(const ZipArchive& zip, const std::string& name, const XmlEvents& events) {
  XmlParse parse{events, zip.place(name)};
  XML_SetUserData(parse.parser.get(), &parse);
  XML_SetElementHandler(parse.parser.get(), XmlParse::on_start, XmlParse::on_end);
  XML_SetCharacterDataHandler(parse.parser.get(), XmlParse::on_text);
  zip.unpack(name, [&](std::string_view piece) { parse.feed(piece); });
  parse.feed({});
}
#else
void read_xml(const ZipArchive& zip, const std::string& /*name*/, const XmlEvents& /*events*/) {
  throw InputError(zip.source() +
                   " is a spreadsheet, and this nestgrad was built without Expat; save it as CSV");
}
#endif

}  // namespace nestgrad
