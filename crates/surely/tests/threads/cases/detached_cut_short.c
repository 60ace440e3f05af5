// goal: bug
// input: none
// verdict: fragile
// luck: schedule
// The process may end before its detached thread has run.
#include "case.h"
#include <pthread.h>

static void *work(void *unused) { bug(); }

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    return pthread_detach(other);
}
