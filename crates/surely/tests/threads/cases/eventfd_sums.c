// goal: exit:0
// input: none
// verdict: fragile
// luck: schedule
// A read takes one write or the sum of both.
#include "case.h"
#include <pthread.h>
#include <sys/eventfd.h>

static int event;

static void *post(void *unused) {
    eventfd_write(event, 1);
    eventfd_write(event, 2);
    return NULL;
}

int main(void) {
    pthread_t other;
    eventfd_t sum;
    event = eventfd(0, 0);
    pthread_create(&other, NULL, post, NULL);
    eventfd_read(event, &sum);
    return sum != 3;
}
