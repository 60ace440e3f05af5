// The token is random, and is compared in full.
// input: stdin 16
// verdict: fragile
// luck: random
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include "case.h"

int main(void) {
    unsigned char secret[4];
    char token[9] = "", line[20];
    getrandom(secret, 4, 0);
    for (int at = 0; at < 8; at++) token[at] = "0123456789abcdef"[secret[at / 2] >> at % 2 * 4 & 15];
    if (!fgets(line, sizeof line, stdin) || strncmp(line, "id=", 3)) return 1;
    line[strcspn(line, "\n")] = 0;
    if (!strcmp(line + 3, token)) bug();
}
