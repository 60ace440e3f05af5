// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// No processor gets through a long loop in no time.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    for (volatile int i = 0; i < 300000; i++) {}
    return nanoseconds(CLOCK_MONOTONIC) == start;
}
