// goal: exit:0
// input: none
// verdict: robust
// Work takes some of the processor's time.
#include "machine.h"

int main(void) {
    clock_t start = clock();
    for (volatile int i = 0; i < 1000000; i++) {}
    return clock() == start;
}
