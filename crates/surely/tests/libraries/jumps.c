// input: stdin 1
// verdict: robust
// In each round luck picks between returning and jumping back, so there are 2^24 paths unless they meet.
#include "case.h"
#include <setjmp.h>
#include <sys/random.h>
static jmp_buf back;
static unsigned char coins[24], wanted;
static int total;
OPAQUE void work(int coin) {
    total += 3;
    if (coin) longjmp(back, 1);
}
#define ROUND(n) if (!setjmp(back)) work(coins[n] & 1);
#define ROUNDS(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
int main(void) {
    fill(&wanted, 1);
    getrandom(coins, sizeof coins, 0);
    ROUNDS(0) ROUNDS(4) ROUNDS(8) ROUNDS(12) ROUNDS(16) ROUNDS(20)
    if (total == wanted) bug();
}
