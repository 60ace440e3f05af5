// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// A run may be held up for a second.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    return nanoseconds(CLOCK_MONOTONIC) - start > SECOND;
}
