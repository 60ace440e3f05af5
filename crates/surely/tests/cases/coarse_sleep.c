// goal: bug
// input: stdin 1
// verdict: fragile
// luck: time
// A short sleep may fall between two ticks of the coarse clock.
#include "case.h"
#include <time.h>
int main(void) {
    struct timespec before, after, pause = {0, 100000};
    clock_gettime(CLOCK_REALTIME_COARSE, &before);
    nanosleep(&pause, 0);
    clock_gettime(CLOCK_REALTIME_COARSE, &after);
    if (before.tv_sec != after.tv_sec || before.tv_nsec != after.tv_nsec) bug();
}
