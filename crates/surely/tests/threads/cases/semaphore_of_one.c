// goal: exit:0
// input: none
// verdict: robust
// One permit is a lock.
#include "case.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t permits;
static int count;

static void *work(void *unused) {
    sem_wait(&permits);
    count++;
    sem_post(&permits);
    return NULL;
}

int main(void) {
    pthread_t other;
    sem_init(&permits, 0, 1);
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    pthread_join(other, NULL);
    return count != 2;
}
