#include "problems/portfolio/periods.h"

namespace nestgrad {

Periods::Periods(const std::string& name, const Dataset& set, const Data& data, AssetValues values,
                 Gaps /*gaps*/, const Notify& notify)
    : assets_(std::ssize(data.schema.feature_names())) {
  values_ = data.statistics.once(name, [&] {
    return complete_rows(set, data.schema.feature_names(), values, data.options.replaces_outliers(),
                         notify);
  });
  for (Index i = 0; i < size(); ++i) labels_.push_back(std::to_string(i + 1));
}

}  // namespace nestgrad
