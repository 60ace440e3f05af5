// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O2
// Cycles go by in a sleep, and starting has taken the processor some time.
#include "case.h"
#include <time.h>

int main(void) {
    uint64_t before = __builtin_ia32_rdtsc();
    usleep(100000);
    return __builtin_ia32_rdtsc() - before < 1000000 || clock() <= 0;
}
