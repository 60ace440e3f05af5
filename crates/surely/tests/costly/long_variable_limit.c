// goal: exit:0
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: env
// A program that refuses a very long variable.
#include "case.h"
int main(void) {
    const char *name = getenv("NAME");
    return name && strlen(name) > 4000;
}
