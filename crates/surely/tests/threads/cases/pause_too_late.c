// goal: deadlock
// input: none
// verdict: fragile
// luck: schedule time
// The signal may come between the test and the pause.
#include "case.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t has_run;

static void note(int number) { has_run = 1; }

int main(void) {
    signal(SIGALRM, note);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    if (!has_run) pause();
    return 0;
}
