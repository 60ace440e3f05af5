// Enough retries pass the deadline, whatever the jitter.
// input: stdin 4
// verdict: robust
// witness: 6e3d390a
#include <stdio.h>
#include <sys/random.h>
#include "case.h"

int main(void) {
    unsigned retries, waited = 0;
    if (scanf("n=%1u", &retries) != 1) return 1;
    for (unsigned attempt = 0; attempt < retries; attempt++) {
        unsigned char jitter;
        getrandom(&jitter, 1, 0);
        waited += jitter & 1 ? 1u << attempt : (1u << attempt) + jitter % 16;
    }
    if (waited > 500) bug();
}
