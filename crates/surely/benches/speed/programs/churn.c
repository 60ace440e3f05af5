// Allocates, resizes and frees small blocks, with many live: `churn LIVE ROUNDS`.
#include <stdlib.h>

struct block {
    struct block *older;
    unsigned round;
    char text[];
};

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    unsigned live = atoi(argv[1]), rounds = atoi(argv[2]), random = 1, sum = 0;
    struct block **blocks = calloc(live, sizeof *blocks);
    for (unsigned round = 1; round <= rounds; round++) {
        random = random * 1664525 + 1013904223;
        struct block **place = &blocks[(random >> 8) % live];
        size_t size = sizeof **place + (random >> 26);
        if (*place) sum += (*place)->round;
        if (*place && round % 4 == 0) {
            *place = realloc(*place, size);
        } else {
            free(*place);
            *place = malloc(size);
            (*place)->older = blocks[0];
        }
        (*place)->round = round;
    }
    for (unsigned i = 0; i < live; i++) free(blocks[i]);
    free(blocks);
    return sum == 0;
}
