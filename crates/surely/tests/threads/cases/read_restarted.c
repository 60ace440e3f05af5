// goal: exit:0
// input: none
// verdict: robust
// With SA_RESTART the read goes on, whenever the signal comes.
#include "case.h"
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
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = feed, .sa_flags = SA_RESTART}, NULL);
    pthread_create(&other, NULL, interrupt, &self);
    return read(ends[0], &byte, 1) != 1;
}
