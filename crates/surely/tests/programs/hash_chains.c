// Four different keys must fall in one bucket.
// input: stdin 12
// verdict: robust
// hard: yes
// witness: 616161616171617161716161
#include <stdlib.h>
#include <string.h>
#include "case.h"

static struct entry { char key[3]; struct entry *next; } *buckets[16];

static void insert(const char *key) {
    unsigned hash = 5381, length = 0;
    for (int at = 0; at < 3; at++) hash = hash * 33 + (unsigned char)key[at];
    struct entry **link = &buckets[hash % 16];
    for (; *link; link = &(*link)->next, length++)
        if (!memcmp((*link)->key, key, 3)) return;
    if (length == 3) bug();
    *link = calloc(1, sizeof **link);
    memcpy((*link)->key, key, 3);
}

int main(void) {
    char key[3];
    while (read(0, key, 3) == 3) insert(key);
}
