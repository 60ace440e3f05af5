// goal: exit:0
// input: none
// verdict: fragile
// luck: schedule time
// The wait gives up after 1 ms, and the worker can be held up for longer.
#include "case.h"
#include <errno.h>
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
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 1000000;
    if (deadline.tv_nsec >= 1000000000) deadline.tv_sec++, deadline.tv_nsec -= 1000000000;
    return sem_timedwait(&done, &deadline) && errno == ETIMEDOUT;
}
