// input: none
// verdict: fragile
// luck: random
// glibc makes the canary of these bytes, but clears the first only in its own copy.
#include "case.h"
#include <sys/auxv.h>
int main(void) {
    if (*(const uint8_t *)getauxval(AT_RANDOM) % 2 == 0) bug();
}
