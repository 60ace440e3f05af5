// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// only: x86-64
// A coarse clock may be behind an earlier fine reading.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    return nanoseconds(CLOCK_MONOTONIC_COARSE) < start;
}
