// goal: exit:0
// input: none
// verdict: robust
// A handler runs on the alternate stack only if it asks to.
#include "case.h"
#include <signal.h>

static char room[1 << 16];
static volatile int is_inside;

static void note(int number) {
    char here;
    is_inside = (uintptr_t)&here - (uintptr_t)room < sizeof room;
}

static int runs_inside(int flags) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    return is_inside;
}

int main(void) {
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    return !runs_inside(SA_ONSTACK) || runs_inside(0);
}
