// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// A monotonic clock never goes back, however its readings are compared.
#include "machine.h"

int main(void) {
    struct timespec last, now;
    clock_gettime(CLOCK_MONOTONIC, &last);
    for (int i = 0; i < 4; i++, last = now) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (now.tv_sec < last.tv_sec || (now.tv_sec == last.tv_sec && now.tv_nsec < last.tv_nsec)) return 1;
    }
    return nanoseconds(CLOCK_MONOTONIC) < last.tv_sec * SECOND + last.tv_nsec;
}
