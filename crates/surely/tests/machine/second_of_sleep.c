// goal: exit:0
// input: none
// verdict: robust
// replay: no
// Even a coarse clock shows a whole second.
#include "machine.h"

int main(void) {
    time_t start = time(0);
    sleep(1);
    return time(0) <= start;
}
