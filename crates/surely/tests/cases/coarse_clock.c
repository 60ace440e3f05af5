// goal: bug
// input: stdin 1
// verdict: fragile
// luck: time
// Just after a second begins, `time` may still show the one before.
#include "case.h"
#include <sys/time.h>
#include <time.h>
int main(void) {
    struct timeval fine;
    gettimeofday(&fine, 0);
    if (time(0) >= fine.tv_sec) bug();
}
