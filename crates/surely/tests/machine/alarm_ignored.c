// goal: exit:0
// input: none
// verdict: robust
// An alarm that is ignored ends nothing.
#include "machine.h"

int main(void) {
    signal(SIGALRM, SIG_IGN);
    ualarm(200, 0);
    return usleep(300);
}
