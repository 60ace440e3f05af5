// A vector that grows by realloc, and is kept sorted without duplicates.
// input: stdin 12
// verdict: robust
// witness: 0102030405060708090a0b0c
#include <stdlib.h>
#include <string.h>
#include "case.h"

int main(void) {
    int *items = 0, length = 0, capacity = 0;
    for (unsigned char item; read(0, &item, 1) == 1;) {
        int at = length;
        while (at && items[at - 1] > item) at--;
        if (at && items[at - 1] == item) continue;
        if (length == capacity) items = realloc(items, (capacity = 2 * capacity + 1) * sizeof *items);
        memmove(items + at + 1, items + at, (length++ - at) * sizeof *items);
        items[at] = item;
    }
    if (length == 12 && items[11] - items[0] == 11) bug();
    free(items);
}
