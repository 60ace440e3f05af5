// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0
// Each reading is rounded down to milliseconds by itself, so 3 ms of sleep show as at least 2.
#include "case.h"
#include <sys/time.h>
static int64_t millis(void) { struct timeval t; gettimeofday(&t, NULL); return t.tv_sec * 1000LL + t.tv_usec / 1000; }
int main(void) {
    int64_t start = millis();
    usleep(3000);
    return millis() - start < 2;
}
