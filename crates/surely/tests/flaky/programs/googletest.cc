#include <gtest/gtest.h>
#include <unistd.h>

#include "draw.h"

TEST(Sum, Adds) { EXPECT_EQ(1 + 1, 2); }
TEST(Sum, AddsWrongly) { EXPECT_EQ(1 + 1, 3); }
TEST(Luck, Draws) { EXPECT_NE(draw(), 0); }
TEST(Luck, PrintsWhatItDrew) { EXPECT_EQ(getpid() % 1000, 7); }
TEST(Left, DISABLED_Out) { FAIL(); }
TEST(Left, Skipped) { GTEST_SKIP(); }
TEST(Setting, IsGiven) { EXPECT_STREQ(getenv("COLOUR"), "red"); }

class Even : public testing::TestWithParam<int> {};
TEST_P(Even, Halves) { EXPECT_EQ(GetParam() % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Small, Even, testing::Values(2, 3));

struct Fixed : testing::Test {
    bool passes;
    explicit Fixed(bool passes) : passes(passes) {}
    void TestBody() override { EXPECT_TRUE(passes); }
};

static auto *add(const char *name, bool passes) {
    return testing::RegisterTest("Odd", name, nullptr, nullptr, __FILE__, __LINE__, [=] { return new Fixed(passes); });
}

static const testing::TestInfo *odd[] = {add("a:b", true), add("axb", false), add("<c-d>&\"\x1b", false)};
