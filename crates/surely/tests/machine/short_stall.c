// goal: exit:0
// input: none
// verdict: robust
// options: --max-stall 0.1
// replay: no
// only: x86-64
// Unless the user rules that out.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    return nanoseconds(CLOCK_MONOTONIC) - start > SECOND / 5;
}
