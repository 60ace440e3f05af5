// goal: heap-error
// input: stdin 1
// verdict: fragile
// luck: pid
// The library may read a little past a block, and not far past it, whichever the search tries first.
#include "case.h"
#include <semaphore.h>
int main(void) {
    int value;
    char *block = calloc(16, 1);
    sem_getvalue((sem_t *)(block + 16 + 512 * (getpid() & 1)), &value);
}
