// goal: exit:0
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: pid
// A scratch file's name, which one process id makes the same as another's.
#include "case.h"
#include <fcntl.h>
int main(void) {
    char name[64];
    snprintf(name, sizeof name, "part-%d", getpid());
    creat("part-4321", 0600);
    return open(name, O_CREAT | O_EXCL | O_WRONLY, 0600) < 0;
}
