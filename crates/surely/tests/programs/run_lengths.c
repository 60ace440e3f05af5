// Run-length decoding, whose bound is right: the guard after the buffer is never touched.
// input: stdin 8
// verdict: unreachable
// hard: yes
#include <string.h>
#include "case.h"

int main(void) {
    unsigned char packed[8];
    static struct { unsigned char bytes[40]; volatile unsigned char guard; } image;
    unsigned length = 0;
    read(0, packed, 8);
    for (int at = 0; at < 8; at += 2) {
        unsigned count = packed[at] & 31;
        if (count > sizeof image.bytes - length) return 1;
        memset(image.bytes + length, packed[at + 1], count);
        length += count;
    }
    if (image.guard) bug();
}
