// goal: crash
// input: none
// verdict: robust
// replay: no
// And a wait for a signal.
#include "machine.h"

int main(void) {
    ualarm(2000, 0);
    pause();
    return 0;
}
