// goal: exit:0
// input: none
// verdict: real
// only: x86-64
// The break is anywhere in its window.
#include "machine.h"

int main(void) {
    extern char end;
    return (uintptr_t)sbrk(0) - (uintptr_t)&end > 1 << 29;
}
