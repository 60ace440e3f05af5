// goal: exit:0
// input: none
// verdict: real
// cflags: -static
// only: x86-64
// A static program allocates before `main`, which leaves the break at the end of a page.
#include "machine.h"

int main(void) {
    char *start = sbrk(100);
    start[99] = 1;
    return (uintptr_t)start % 4096 != 0 || sbrk(0) != start + 100;
}
