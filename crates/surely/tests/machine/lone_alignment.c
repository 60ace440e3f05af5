// goal: exit:0
// input: none
// verdict: real
// cflags: -static-pie -Wl,-z,max-page-size=0x10000
// only: x86-64
// Newer kernels align such a program as its segments ask.
#include "machine.h"

int main(void) {
    extern char __executable_start;
    volatile uintptr_t start = (uintptr_t)&__executable_start;
    return start % 0x10000 != 0;
}
