// goal: exit:0
// input: none
// verdict: robust
// No thread passes before both have come, and just one is the leader.
#include "case.h"
#include <pthread.h>
#include <stdatomic.h>

static pthread_barrier_t barrier;
static atomic_int arrived, leaders;

static void *work(void *unused) {
    arrived++;
    if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD) leaders++;
    if (arrived != 2) bug();
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    pthread_join(other, NULL);
    return leaders != 1;
}
