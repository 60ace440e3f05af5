// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// No run is held up for ten seconds.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    usleep(2000);
    int64_t taken = nanoseconds(CLOCK_MONOTONIC) - start;
    return taken < 2000000 || taken > 10 * SECOND;
}
