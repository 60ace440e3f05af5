// goal: exit:0
// input: none
// verdict: robust
// Work takes some of the processor's time.
#include "machine.h"

int main(void) {
    int64_t start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (volatile int i = 0; i < 1000000; i++) {}
    return nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - start < 10000;
}
