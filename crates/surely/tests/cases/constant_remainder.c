// input: stdin 4
// verdict: robust
// No remainder by 7 is 7. The compiler hides that behind a multiplication by a reciprocal.
#include "case.h"
#include <sys/random.h>
int main(void) {
    uint32_t a;
    uint64_t x;
    fill(&a, sizeof a);
    getrandom(&x, sizeof x, 0);
    if (a < 8 && a != x % 7) bug();
}
