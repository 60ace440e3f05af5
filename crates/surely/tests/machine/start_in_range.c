// goal: exit:0
// input: none
// verdict: robust
// options: --pin time=1700000000..1700000100
// replay: no
// The run starts when the user says.
#include "machine.h"

int main(void) {
    time_t now = time(0);
    return now < 1700000000 || now > 1700000104;
}
