// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// replay: no
// A sleep until a time ends then, give or take a stall.
#include "machine.h"

int main(void) {
    struct timespec until, now;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += 20;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, 0);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec < until.tv_sec || now.tv_sec > until.tv_sec + 4;
}
