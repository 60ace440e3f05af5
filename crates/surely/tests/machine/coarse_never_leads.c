// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// It is never ahead of a later one.
#include "machine.h"

int main(void) {
    int64_t coarse = nanoseconds(CLOCK_MONOTONIC_COARSE);
    return nanoseconds(CLOCK_MONOTONIC) < coarse;
}
