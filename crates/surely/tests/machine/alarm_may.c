// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// A short one may.
#include "machine.h"

int main(void) {
    alarm(1);
    return 0;
}
