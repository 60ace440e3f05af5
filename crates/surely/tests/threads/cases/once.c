// goal: exit:0
// input: none
// verdict: robust
// One thread initialises, and the other waits until it has.
#include "case.h"
#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int calls;

static void initialise(void) { calls++; }

static void *work(void *unused) {
    pthread_once(&once, initialise);
    if (!calls) bug();
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    pthread_join(other, NULL);
    return calls != 1;
}
