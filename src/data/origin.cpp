#include "data/origin.h"

#include "nestgrad/core/error.h"

namespace nestgrad {

void reject_row(BadRow row, BadRowPolicy policy, std::vector<BadRow>& bad_rows) {
  if (policy == BadRowPolicy::kRefuse) {
    throw InputError(row.reason + "; data.bad_rows = \"skip\" leaves out what cannot be read");
  }
  bad_rows.push_back(std::move(row));
}

}  // namespace nestgrad
