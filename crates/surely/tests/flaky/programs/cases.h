// The tests that Catch2 and doctest spell alike. Each odd name also matches, as a filter, a test with another verdict.
#include <unistd.h>

#include "draw.h"

TEST_CASE("adds") { CHECK(1 + 1 == 2); }
TEST_CASE("adds, wrongly") { REQUIRE(1 + 1 == 3); }
TEST_CASE("adds*") { CHECK(true); }
TEST_CASE("draws") { CHECK(draw() != 0); }
TEST_CASE("prints what it drew") { CHECK(getpid() % 1000 == 7); }
TEST_CASE("~a[0] <b>: \"c\" \\ ?@@") { CHECK(false); }
TEST_CASE("#1") { CHECK(true); }
