// goal: exit:0
// input: none
// verdict: robust
// A timer that does not repeat has one tick to read.
#include "case.h"
#include <sys/timerfd.h>

int main(void) {
    uint64_t ticks = 0;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
    read(timer, &ticks, sizeof ticks);
    return ticks != 1;
}
