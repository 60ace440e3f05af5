// goal: exit:0
// input: none
// verdict: real
// only: x86-64
// No machine gives a process 64 TiB, unless it promises everything.
#include "machine.h"

int main(void) {
    void *volatile block = malloc(1L << 46);
    return block != 0 || map(1L << 46) != MAP_FAILED;
}
