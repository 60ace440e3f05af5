// goal: exit:0
// input: none
// verdict: robust
// replay: no
// A generous alarm does not go off.
#include "machine.h"

int main(void) {
    alarm(10);
    sleep(5);
    return 0;
}
