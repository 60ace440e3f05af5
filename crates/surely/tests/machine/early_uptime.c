// goal: exit:0
// input: none
// verdict: robust
// No machine has been up for 34 years.
#include "machine.h"

int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec >= 1 << 30;
}
