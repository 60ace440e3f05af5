// goal: exit:0
// input: none
// verdict: robust
// The boot-time clock is never behind the monotonic one.
#include "machine.h"

int main(void) {
    struct timespec a, b;
    clock_gettime(CLOCK_MONOTONIC, &a);
    clock_gettime(CLOCK_BOOTTIME, &b);
    return b.tv_sec < a.tv_sec;
}
