// goal: exit:0
// input: none
// verdict: unreachable
// An alarm ends a longer sleep.
#include "machine.h"

int main(void) {
    ualarm(2000, 0);
    usleep(3000);
    return 0;
}
