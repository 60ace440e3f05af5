// goal: exit:1
// input: none
// verdict: fragile
// luck: schedule
// The read fails only if the signal comes while it waits.
#include "case.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>

static int ends[2];

static void feed(int number) { write(ends[1], "x", 1); }

static void *interrupt(void *reader) {
    pthread_kill(*(pthread_t *)reader, SIGUSR1);
    return NULL;
}

int main(void) {
    pthread_t self = pthread_self(), other;
    char byte;
    pipe(ends);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = feed, .sa_flags = 0}, NULL);
    pthread_create(&other, NULL, interrupt, &self);
    return read(ends[0], &byte, 1) < 0 && errno == EINTR;
}
