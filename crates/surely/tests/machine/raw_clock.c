// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// only: x86-64
// The raw clock is in no order with the monotonic one.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    return nanoseconds(CLOCK_MONOTONIC_RAW) < start;
}
