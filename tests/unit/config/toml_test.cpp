#include "config/toml.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

TEST(Toml, RoundTripsAwkwardValues) {
  Settings settings{{"a.real", 0.1 + 0.2}, {"a.whole", 3.0}, {"data.train", "it's \"é\"\\\n.csv"}};
  assign(settings, "data.train.rows=[1, 2]");
  assign(settings, "a.bare=two words");
  const Settings again = parse_toml(to_toml(settings), "");
  ASSERT_EQ(again.entries().size(), 5);
  for (const auto& [key, setting] : settings.entries())
    EXPECT_EQ(again.find(key)->value, setting.value) << key;
}

}  // namespace
}  // namespace nestgrad
