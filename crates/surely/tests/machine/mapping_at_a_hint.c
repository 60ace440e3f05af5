// goal: exit:0
// input: none
// verdict: robust
// cflags: -pie -fPIE
// Linux takes a hint at which nothing can lie.
#include "machine.h"

#include <sys/mman.h>

int main(void) {
    char *wanted = (char *)0x20000;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *first = mmap(wanted, 4096, PROT_READ, flags, -1, 0);
    char *second = mmap(wanted + 4096, 4096, PROT_READ, flags | MAP_FIXED_NOREPLACE, -1, 0);
    return first != wanted || second != wanted + 4096 || first[4100];
}
