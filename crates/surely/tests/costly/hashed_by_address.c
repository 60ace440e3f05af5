// goal: exit:0
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: heap
// A table that hashes blocks by their addresses, and a test that expects the first block before the last.
#include "case.h"
int main(void) {
    void *blocks[24], *table[64] = {0};
    for (int at = 0; at < 24; at++) {
        uint64_t slot = (uintptr_t)(blocks[at] = malloc(16)) * 0x9e3779b97f4a7c15 >> 58;
        while (table[slot]) slot = (slot + 1) % 64;
        table[slot] = blocks[at];
    }
    for (int at = 0;; at++)
        if (table[at] == blocks[0] || table[at] == blocks[23]) return table[at] != blocks[0];
}
