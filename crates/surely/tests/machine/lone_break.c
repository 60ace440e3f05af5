// goal: exit:0
// input: none
// verdict: real
// cflags: -static-pie
// only: x86-64
// A static position-independent program has its break at a fixed place, give or take.
#include "machine.h"

int main(void) {
    return (uintptr_t)sbrk(0) > 0x555575555000;
}
