// Two GoogleTest tests of a delay with random jitter. One fails in about 1 run of 256.
//
//     g++ -g retry_test.cc -lgtest_main -lgtest -o retry_test

#include <gtest/gtest.h>
#include <sys/random.h>

// Up to 255 ms more than `base`, so that clients do not all retry at once.
static int delay_ms(int base) {
    unsigned char jitter = 0;
    getrandom(&jitter, sizeof jitter, 0);
    return base + jitter;
}

TEST(Retry, WaitsUnderASecond) {
    EXPECT_LT(delay_ms(500), 1000);
}

TEST(Retry, AddsJitter) {
    EXPECT_GT(delay_ms(500), 500);
}
