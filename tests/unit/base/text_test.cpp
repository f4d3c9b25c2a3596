#include "base/text.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

TEST(Text, ACsvCellIsQuotedAndNeverAFormula) {
  EXPECT_EQ(csv_cell("-1"), "-1");
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell("a,\"b\""), "\"a,\"\"b\"\"\"");
}

TEST(Text, AShellWordIsNeverExpanded) { EXPECT_EQ(shell_word("it's $HOME"), "'it'\\''s $HOME'"); }

}  // namespace
}  // namespace nestgrad
