#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "data/formats/zip_archive.h"

namespace nestgrad {

/// The attributes of an XML element. Names are compared without their prefixes.
class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}

  /// Returns "" if the element has no such attribute.
  std::string_view operator[](std::string_view name) const;

 private:
  const char** pairs_;
};

/// The functions that `read_xml` calls. Names have no prefixes.
struct XmlEvents {
  std::function<void(std::string_view name, XmlAttributes attributes)> start;
  /// `text` is what the element holds after its last child.
  std::function<void(std::string_view name, std::string_view text)> end = {};
};

/// Parses an XML file of an archive with Expat, as it is unpacked. Throws an InputError if it is
/// absent or damaged.
void read_xml(const ZipArchive& zip, const std::string& name, const XmlEvents& events);

}  // namespace nestgrad
