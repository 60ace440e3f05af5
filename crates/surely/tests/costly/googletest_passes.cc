// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0
// options: --pin env=unset
// cflags: -lgtest_main -lgtest
// packages: libgtest-dev
// GoogleTest prints how long each test and each suite took.
#include <gtest/gtest.h>
TEST(Numbers, Add) { EXPECT_EQ(atoi("7") + 1, 8); }
TEST(Strings, Compare) { EXPECT_STREQ("a", "a"); }
