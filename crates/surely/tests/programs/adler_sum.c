// Finds eight bytes with a given Adler-32.
// input: stdin 8
// verdict: robust
// witness: 57696b6970656469
#include "case.h"

int main(void) {
    unsigned char data[8];
    unsigned low = 1, high = 0;
    read(0, data, 8);
    for (int at = 0; at < 8; at++) {
        low = (low + data[at]) % 65521;
        high = (high + low) % 65521;
    }
    if ((high << 16 | low) == 0x0e4e0337) bug();
}
