// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// The break is never far from the program.
#include "machine.h"

int main(void) {
    extern char end;
    return (uintptr_t)sbrk(0) - (uintptr_t)&end > 3u << 29;
}
