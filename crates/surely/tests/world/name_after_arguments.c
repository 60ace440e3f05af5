// goal: bug
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: env
// The program's name follows the last argument only if there is no variable between them.
#include "case.h"
#include <sys/auxv.h>

int main(int count, char **arguments) {
    char *last = arguments[count - 1];
    if (last + strlen(last) + 1 != (char *)getauxval(AT_EXECFN)) bug();
}
