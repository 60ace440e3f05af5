// goal: exit:0
// input: none
// verdict: robust
// The signal is blocked between a load and its store.
#include "case.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t count, has_run;

static void add(int number) {
    count++;
    has_run = 1;
}

int main(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    signal(SIGALRM, add);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int old = count;
    count = old + 1;
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    while (!has_run) {}
    return count != 2;
}
