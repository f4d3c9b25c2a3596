#pragma once

#include <gtest/gtest.h>

#include <string>
#include <tuple>

#include "distributed/collective.h"
#include "support/trial.h"

// These tests run on every rank of an mpirun job. They use EXPECT and never ASSERT, since a rank
// that left a test early would leave the others waiting.

namespace nestgrad::testing {

Collective& world();

/// A test for each solver in each update mode.
class EverySolver : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& solver() { return std::get<0>(GetParam()); }
  static const std::string& updates() { return std::get<1>(GetParam()); }
  static Trial trial(const Settings& changes = {}) {
    return Trial::golden(solver(), Settings{{"cluster.updates", updates()}} + changes);
  }
};

}  // namespace nestgrad::testing
