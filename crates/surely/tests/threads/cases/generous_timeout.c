// goal: exit:0
// input: none
// verdict: robust
// cflags: -D_GNU_SOURCE
// only: x86-64 aarch64
// The wait gives up after 30 s, far more than a run is ever held up by default.
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

static sem_t done;

static void *work(void *unused) {
    sem_post(&done);
    return NULL;
}

int main(void) {
    pthread_t worker;
    struct timespec deadline;
    sem_init(&done, 0, 0);
    pthread_create(&worker, NULL, work, NULL);
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += 30;
    return sem_clockwait(&done, CLOCK_MONOTONIC, &deadline) != 0;
}
