// goal: exit:0
// input: none
// verdict: fragile
// luck: schedule time
// undecided: allowed
// A reader that is held up finds more than one tick.
#include "case.h"
#include <sys/timerfd.h>

int main(void) {
    uint64_t ticks = 0;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000, .it_interval.tv_nsec = 1000000}, NULL);
    read(timer, &ticks, sizeof ticks);
    return ticks != 1;
}
