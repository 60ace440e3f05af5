// goal: exit:0
// input: none
// verdict: fragile
// undecided: allowed
// hard: yes
// only: x86-64 O0
// options: --pin stack=0x7ffffffde000
// The end of a number may lie just past what is modelled of a variable, however the stack lies.
#include "case.h"
int main(void) {
    char *end, *level = getenv("LEVEL");
    if (!level) return 1;
    strtol(level, &end, 10);
    return end - level != 256;
}
