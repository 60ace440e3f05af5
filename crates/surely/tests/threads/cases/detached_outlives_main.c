// goal: bug
// input: none
// verdict: robust
// only: x86-64 musl
// After pthread_exit in main the process waits for its detached thread.
#include "case.h"
#include <pthread.h>

static void *work(void *unused) { bug(); }

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    pthread_detach(other);
    pthread_exit(NULL);
}
