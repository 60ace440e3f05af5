// goal: exit:0
// input: none
// verdict: robust
// options: --cpus 70
// replay: no
// The user says how many processors there are.
#include "machine.h"
#include <sched.h>

int main(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return CPU_COUNT(&set) != 70 || sysconf(_SC_NPROCESSORS_CONF) != 70 || sched_getcpu() >= 70;
}
