// goal: exit:0
// input: none
// verdict: robust
// The limit is on all stalls together.
#include "machine.h"

int main(void) {
    time_t start = time(0);
    for (int i = 0; i < 5; i++) time(0);
    return time(0) - start > 4;
}
