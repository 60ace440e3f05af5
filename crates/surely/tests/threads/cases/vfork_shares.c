// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 musl
// The parent waits, and sees what the child of vfork has written, but not that of fork.
#include "case.h"
#include <sys/wait.h>

static volatile int written;

int main(void) {
    int first, second;
    if (!vfork()) {
        written = 1;
        _exit(3);
    }
    if (written != 1) return 1;
    wait(&first);
    if (!fork()) {
        written = 2;
        _exit(4);
    }
    wait(&second);
    return written != 1 || WEXITSTATUS(first) != 3 || WEXITSTATUS(second) != 4;
}
