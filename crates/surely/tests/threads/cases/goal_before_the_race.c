// input: none
// verdict: fragile
// luck: schedule
// The run that hits is over before the other thread has taken a step.
#include "case.h"
#include <pthread.h>
#include <stdatomic.h>

static atomic_int has_run;

static void *work(void *unused) {
    has_run = 1;
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    if (!has_run) bug();
    return pthread_join(other, NULL);
}
