// goal: exit:0
// input: none
// verdict: robust
// only: x86-64
// Until something is unmapped, a mapping that is no smaller lies below the last.
#include "machine.h"

int main(void) {
    uintptr_t first = (uintptr_t)map(4096), second = (uintptr_t)map(4096), third = (uintptr_t)map(65536);
    return second > first || third > second;
}
