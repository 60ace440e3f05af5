// goal: crash
// input: stdin 1
// verdict: fragile
// luck: pid
// Random bits pick the path, but only the process id decides the crash. `random` must not be named.
#include "case.h"
#include <sys/random.h>
OPAQUE void detour(int steps) { for (volatile int at = 0; at < steps; at++) {} }
int main(void) {
    unsigned char key, coin;
    fill(&key, 1);
    getrandom(&coin, 1, 0);
    int pid = getpid() & 1;
    if ((coin & 1) != pid) detour(100000);
    if (coin & 1) { if (pid) abort(); _exit(0); }
    if (pid) __builtin_trap();
    _exit(3);
}
