// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// only: x86-64
// But it may between two ticks.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC_COARSE);
    for (volatile int i = 0; i < 300000; i++) {}
    return nanoseconds(CLOCK_MONOTONIC_COARSE) == start;
}
