#include "checkpoint/report_figure.h"

namespace nestgrad {
namespace {

/// The name "exhibits" is part of the format of result.h5.
std::string group_of(std::size_t number) { return "exhibits/" + std::to_string(number) + '/'; }

}  // namespace

void save_figures(const std::vector<ReportFigure>& figures, Snapshot& result) {
  for (std::size_t number = 0; number < figures.size(); ++number) {
    const ReportFigure& figure = figures[number];
    const std::string group = group_of(number);
    result.put_scalar(group + "kind", static_cast<Index>(figure.kind));
    result.put_text(group + "title", figure.title);
    result.put_text(group + "caption", figure.caption);
    result.put_texts(group + "headings", figure.headings);
    result.put_texts(group + "texts", figure.texts);
    result.put(group + "values", figure.values);
    result.put_texts(group + "pictures", figure.pictures);
    if (!figure.choices.empty()) result.put_texts(group + "choices", figure.choices);
    if (figure.is_logarithmic) result.put_scalar(group + "logarithmic", Index{1});
  }
}

std::vector<ReportFigure> load_figures(const Snapshot& result) {
  std::vector<ReportFigure> figures;
  while (result.contains(group_of(figures.size()) + "kind")) {
    const std::string group = group_of(figures.size());
    figures.push_back({static_cast<ReportFigure::Kind>(result.scalar<Index>(group + "kind")),
                       result.text(group + "title"), result.text(group + "caption"),
                       result.texts(group + "headings"), result.texts(group + "texts"),
                       result.get<double>(group + "values"), result.texts(group + "pictures")});
    if (result.contains(group + "choices"))
      figures.back().choices = result.texts(group + "choices");
    figures.back().is_logarithmic = result.contains(group + "logarithmic");
  }
  return figures;
}

}  // namespace nestgrad
