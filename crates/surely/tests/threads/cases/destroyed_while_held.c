// goal: exit:0
// input: none
// verdict: fragile
// luck: schedule
// undecided: allowed
// only: x86-64 aarch64
// glibc refuses to destroy a mutex that is held.
#include "case.h"
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused) {
    if (!pthread_mutex_lock(&lock)) pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    return pthread_mutex_destroy(&lock);
}
