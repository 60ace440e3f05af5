// goal: exit:0
// input: none
// verdict: real
// only: x86-64
// What follows an aligned mapping has its low bits fixed too.
#include "machine.h"

int main(void) {
    map(4 << 20);
    return (uintptr_t)map((4 << 20) + 4096) % (2 << 20) != (2 << 20) - 4096;
}
