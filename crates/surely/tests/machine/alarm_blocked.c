// goal: exit:0
// input: none
// verdict: robust
// One that is blocked stays pending.
#include "machine.h"

int main(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigprocmask(SIG_BLOCK, &set, 0);
    ualarm(200, 0);
    usleep(30000);
    sigpending(&set);
    return !sigismember(&set, SIGALRM);
}
