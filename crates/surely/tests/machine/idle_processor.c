// goal: exit:0
// input: none
// verdict: robust
// replay: no
// A sleep takes none of the processor's time.
#include "machine.h"

int main(void) {
    sleep(100);
    return clock() > 10 * CLOCKS_PER_SEC;
}
