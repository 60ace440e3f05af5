// goal: deadlock
// input: none
// verdict: fragile
// luck: schedule
// The child may inherit a lock that is held, without the thread that would release it.
#include "case.h"
#include <pthread.h>
#include <sys/wait.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    if (!fork()) _exit(pthread_mutex_lock(&lock));
    wait(NULL);
    return 0;
}
