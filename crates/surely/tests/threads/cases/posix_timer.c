// goal: exit:0
// input: none
// verdict: robust
// A timer's signal carries its value.
#include "case.h"
#include <signal.h>
#include <time.h>

int main(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 7};
    sigset_t set;
    siginfo_t info;
    timer_t timer;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
    return sigwaitinfo(&set, &info) != SIGUSR1 || info.si_code != SI_TIMER || info.si_value.sival_int != 7;
}
