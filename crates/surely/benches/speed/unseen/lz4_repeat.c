// input: stdin 12
// verdict: robust
// packages: liblz4-dev
// cflags: -llz4
// only: x86-64 O2
// witness: 2f6162020006506263646566
// A block that is too short to store its text.
#include "case.h"
#include <lz4.h>

int main(void) {
    char packed[12], text[64];
    fill(packed, sizeof packed);
    int length = LZ4_decompress_safe(packed, text, sizeof packed, sizeof text);
    if (length == 32 && !memcmp(text, "ababababababababababababababcdef", 32)) bug();
    return 0;
}
