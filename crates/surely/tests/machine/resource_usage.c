// goal: exit:0
// input: none
// verdict: real
// only: x86-64
// Every process has touched some memory.
#include "machine.h"
#include <sys/resource.h>

int main(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss == 0 || usage.ru_minflt == 0;
}
