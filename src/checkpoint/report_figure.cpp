#include "core/exhibit.h"

namespace nestgrad {
namespace {

std::string group_of(std::size_t number) { return "exhibits/" + std::to_string(number) + '/'; }

}  // namespace

void save_exhibits(const std::vector<Exhibit>& exhibits, Snapshot& result) {
  for (std::size_t number = 0; number < exhibits.size(); ++number) {
    const Exhibit& exhibit = exhibits[number];
    const std::string group = group_of(number);
    result.put_scalar(group + "kind", static_cast<Index>(exhibit.kind));
    result.put_text(group + "title", exhibit.title);
    result.put_text(group + "caption", exhibit.caption);
    result.put_texts(group + "headings", exhibit.headings);
    result.put_texts(group + "texts", exhibit.texts);
    result.put(group + "values", exhibit.values);
    result.put_texts(group + "pictures", exhibit.pictures);
  }
}

std::vector<Exhibit> load_exhibits(const Snapshot& result) {
  std::vector<Exhibit> exhibits;
  while (result.contains(group_of(exhibits.size()) + "kind")) {
    const std::string group = group_of(exhibits.size());
    exhibits.push_back({static_cast<Exhibit::Kind>(result.scalar<Index>(group + "kind")),
                        result.text(group + "title"), result.text(group + "caption"),
                        result.texts(group + "headings"), result.texts(group + "texts"),
                        result.get<double>(group + "values"), result.texts(group + "pictures")});
  }
  return exhibits;
}

}  // namespace nestgrad
