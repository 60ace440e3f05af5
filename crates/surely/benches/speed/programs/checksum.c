// Each byte goes into a running checksum, which is checked at every step.
#include "case.h"
static unsigned char input[SIZE];
int main(void) {
    if (fread(input, 1, SIZE, stdin) != SIZE) return 1;
    unsigned char sum = 0;
    for (int i = 0; i < SIZE; i++) {
        sum = sum * 31 + input[i];
        if (sum != (unsigned char)(i * 7 + 3)) return 1;
    }
    bug();
}
