// goal: exit:0
// input: none
// verdict: fragile
// options: --max-stall none
// luck: time
// With no limit, a run may be held up for a day.
#include "machine.h"

int main(void) {
    time_t start = time(0);
    return time(0) - start > 86400;
}
