#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif

#include "cases.h"

TEST_CASE("hidden", "[.]") { CHECK(false); }
TEST_CASE("case", "[twins]") { CHECK(true); }
TEST_CASE("CASE", "[.]") { CHECK(false); }
