// goal: exit:0
// input: none
// verdict: fragile
// luck: time
// Free memory changes from one moment to the next.
#include "machine.h"
#include <sys/sysinfo.h>

int main(void) {
    struct sysinfo a, b;
    sysinfo(&a);
    sysinfo(&b);
    return a.freeram != b.freeram;
}
