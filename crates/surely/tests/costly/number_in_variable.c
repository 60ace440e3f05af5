// goal: exit:0
// input: none
// verdict: fragile
// undecided: allowed
// hard: yes
// only: x86-64 O0
// luck: env
// A program that fails for one number in a variable, if one letter follows it.
#include "case.h"
int main(void) {
    char *end, *level = getenv("LEVEL");
    return level && strtol(level, &end, 16) == 0x7654321 && *end == 'k';
}
