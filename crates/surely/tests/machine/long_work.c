// goal: exit:0
// input: none
// verdict: fragile
// options: --max-stall 0
// luck: time
// only: x86-64
// Work takes time beyond the stall.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    for (volatile int i = 0; i < 300000; i++) {}
    return nanoseconds(CLOCK_MONOTONIC) - start > SECOND / 100;
}
