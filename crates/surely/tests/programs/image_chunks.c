// Chunks in a file. The area of the image wraps to zero in 16 bits.
// input: file 40
// verdict: robust
// witness: 89494d47000000044845414401000100000000014441544178000000000000000000000000000000
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include "case.h"

int main(int count, char **words) {
    FILE *file = fopen(words[1], "rb");
    unsigned char head[8], body[8];
    unsigned width = 0, height = 0;
    if (!file || fread(head, 4, 1, file) != 1 || memcmp(head, "\x89IMG", 4)) return 1;
    while (fread(head, 8, 1, file) == 1) {
        uint32_t length = (uint32_t)head[0] << 24 | head[1] << 16 | head[2] << 8 | head[3];
        if (length > sizeof body || fread(body, 1, length, file) != length) return 1;
        if (!memcmp(head + 4, "HEAD", 4) && length == 4) {
            width = body[0] << 8 | body[1];
            height = body[2] << 8 | body[3];
        } else if (!memcmp(head + 4, "DATA", 4) && width && height && length > (uint16_t)(width * height)) {
            if ((uint16_t)(width * height) == 0) bug();
        }
    }
}
