// A test that expects a set of pointers to keep the order in which they were added.
// goal: exit:0
// input: none
// verdict: fragile
// luck: heap
#include <stdint.h>
#include <stdlib.h>

int main(void) {
    int *slots[8] = {0}, expected = 0;
    for (int value = 0; value < 3; value++) {
        int *item = malloc(sizeof *item);
        unsigned slot = (uintptr_t)item >> 4 & 7;
        *item = value;
        while (slots[slot]) slot = (slot + 1) & 7;
        slots[slot] = item;
    }
    for (int slot = 0; slot < 8; slot++)
        if (slots[slot] && *slots[slot] != expected++) return 1;
}
