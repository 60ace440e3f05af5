// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// Mappings lie within reach of one another, and of the libraries.
#include "machine.h"

int main(void) {
    intptr_t first = (intptr_t)map(4096), second = (intptr_t)map(4096);
    return labs(first - second) > 1 << 30 || labs(first - (intptr_t)stdin) > 1 << 30;
}
