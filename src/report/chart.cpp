#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "report/html.h"

namespace nestgrad {
namespace {

using Point = std::array<double, 2>;

/// The size of a chart and the edges of its plotting area, in SVG units.
constexpr double kWidth = 330, kHeight = 215, kLeft = 56, kRight = 316, kTop = 10, kBottom = 178;

std::string colour_of(const Series& series) { return fmt::format("var(--c{})", series.number % 7); }

/// An axis that covers one `coordinate` (0 for x, 1 for y) of all series, with ticks at round
/// numbers. It maps values to SVG positions between `from` and `to`.
class Axis {
 public:
  Axis(const std::vector<Series>& all, int coordinate, double from, double to)
      : from_(from), to_(to) {
    double lowest = INFINITY, highest = -lowest;
    for (const Series& series : all) {
      for (const auto* points : {&series.points, &series.band}) {
        for (const Point& point : *points) {
          lowest = std::min(lowest, point[coordinate]);
          highest = std::max(highest, point[coordinate]);
        }
      }
    }
    const double size = std::max(std::abs(lowest), std::abs(highest));
    if (highest - lowest <= 1e-9 * size + 1e-300) {
      const double margin = size > 1e-290 ? size / 10 : 1;
      lowest -= margin, highest += margin;
    }
    // The tick step is the smallest of 1, 2, 5 or 10 times a power of ten that is at least a fifth
    // of the range.
    const double least = (highest - lowest) / 5,
                 power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * power >= least * (1 - 1e-9)) step_ = factor * power;
    }
    first_ = std::floor(lowest / step_ + 1e-9);
    steps_ = std::max(1, static_cast<int>(std::ceil(highest / step_ - 1e-9) - first_));
  }

  double place(double value) const {
    return from_ + (value / step_ - first_) / steps_ * (to_ - from_);
  }

  /// Calls `mark(position, label)` for each tick.
  template <class Mark>
  void for_each_tick(const Mark& mark) const {
    const double most = std::max(std::abs(first_), std::abs(first_ + steps_));
    const int digits = std::max(static_cast<int>(std::log10(most)) + 2, most * step_ < 1e6 ? 6 : 1);
    for (int k = 0; k <= steps_; ++k) {
      const double value = (first_ + k) * step_ + 0.0;
      std::string text = fmt::format("{:.{}g}", value, digits);
      // Shorten 5e+06 to 5e6, so that the label fits.
      if (const std::size_t at = text.find("e+"); at != std::string::npos)
        text.erase(at + 1, text[at + 2] == '0' ? 2 : 1);
      mark(place(value), text);
    }
  }

 private:
  double from_, to_;
  /// The ticks are at (first_ + k) * step_, for k from 0 to steps_.
  double step_ = 1, first_ = 0;
  int steps_ = 1;
};

/// Thins a long series. It keeps both ends, and the lowest and highest point of each of 250 equal
/// stretches.
std::vector<Point> thinned(const std::vector<Point>& points) {
  constexpr std::size_t kStretches = 250;
  if (points.size() <= 2 * kStretches) return points;
  std::vector<Point> kept{points.front()};
  for (std::size_t k = 0; k < kStretches; ++k) {
    const auto first = points.begin() + points.size() * k / kStretches;
    const auto end = points.begin() + points.size() * (k + 1) / kStretches;
    const auto [low, high] =
        std::ranges::minmax_element(first, end, {}, [](auto& p) { return p[1]; });
    kept.insert(kept.end(), {*std::min(low, high), *std::max(low, high)});
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace

std::string line_chart(const std::string& title, const std::string& x_name,
                       const std::string& y_name, std::vector<Series> all) {
  for (Series& series : all) {
    for (auto* points : {&series.points, &series.band})
      std::erase_if(*points,
                    [](const Point& p) { return !(std::abs(p[0]) + std::abs(p[1]) < 1e300); });
  }
  std::erase_if(all, [](const Series& series) { return series.points.empty(); });
  if (all.empty()) return {};

  const Axis x(all, 0, kLeft, kRight), y(all, 1, kBottom, kTop);
  std::string svg = fmt::format("<div>{}<svg viewBox=\"0 0 {} {}\" role=img aria-label=\"{}\">\n",
                                element("h3", title), kWidth, kHeight, escaped(title));
  const auto label = [&](double at_x, double at_y, const char* more, const std::string& text) {
    svg += element(fmt::format(R"(text x="{:.1f}" y="{:.1f}" {})", at_x, at_y, more), text);
  };
  y.for_each_tick([&](double at, const std::string& text) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)", kLeft, kRight, at);
    label(kLeft - 5, at + 4, "text-anchor=end", text);
  });
  x.for_each_tick([&](double at, const std::string& text) {
    label(at, kBottom + 15, "text-anchor=middle", text);
  });
  label((kLeft + kRight) / 2, kHeight - 5, "text-anchor=middle", x_name);
  label(-(kTop + kBottom) / 2, 14, "text-anchor=middle transform=\"rotate(-90)\"", y_name);
  const auto placed = [&](const std::vector<Point>& points) {
    std::string list;
    for (const auto& [at_x, at_y] : thinned(points))
      list += fmt::format("{:.1f},{:.1f} ", x.place(at_x), y.place(at_y));
    return list;
  };
  for (const Series& series : all) {
    if (series.band.empty()) continue;
    svg += fmt::format("\n<polygon opacity=\".15\" style=\"fill:{}\" points=\"{}\"/>",
                       colour_of(series), placed(series.band));
  }
  // The lines are drawn in reverse order, so that the first lies on top.
  for (auto series = all.rbegin(); series != all.rend(); ++series) {
    const std::string colour = colour_of(*series);
    svg += fmt::format("\n<polyline style=\"stroke:{}\"{} points=\"", colour,
                       series->number >= 7 ? " stroke-dasharray=4" : "");
    svg += placed(series->points);
    svg += fmt::format(R"("/><circle r="2.5" style="fill:{}" cx="{:.1f}" cy="{:.1f}"/>)", colour,
                       x.place(series->points.back()[0]), y.place(series->points.back()[1]));
  }
  return svg + "\n</svg></div>\n";
}

std::string legend(const std::vector<Series>& all) {
  std::string html = "<p class=legend>";
  for (const Series& series : all) {
    html += fmt::format("<span><i style=\"border-top:3px {} {}\"></i>{}</span>",
                        series.number >= 7 ? "dashed" : "solid", colour_of(series),
                        escaped(series.name));
  }
  return html + "</p>\n";
}

}  // namespace nestgrad
