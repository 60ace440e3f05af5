// goal: exit:0
// input: none
// verdict: fragile
// options: --cpus 4
// luck: time
// So does the processor that a process is on.
#include "machine.h"
#include <sched.h>

int main(void) {
    return sched_getcpu() != sched_getcpu();
}
