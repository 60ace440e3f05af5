// goal: bug
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: env
// The array of variables lies between the arguments' and the bytes that the auxiliary vector points to.
#include "case.h"
#include <sys/auxv.h>

int main(int count, char **arguments) {
    char *random = (char *)getauxval(AT_RANDOM), *platform = (char *)getauxval(AT_PLATFORM);
    if (platform != random + 16 || strcmp(platform, "x86_64") || random >= arguments[0]) return 1;
    if (random - (char *)arguments < 800) bug();
}
