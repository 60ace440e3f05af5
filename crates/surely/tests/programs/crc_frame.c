// A frame is believed only if its table-driven CRC-32 is right.
// input: stdin 16
// verdict: robust
#include <stdint.h>
#include <string.h>
#include "case.h"

int main(void) {
    uint32_t table[256], crc = ~0u, stated;
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    unsigned char frame[16];
    if (read(0, frame, 16) != 16) return 1;
    for (int at = 0; at < 12; at++) crc = table[(crc ^ frame[at]) & 255] ^ crc >> 8;
    memcpy(&stated, frame + 12, 4);
    if (~crc != stated) return 2;
    if (frame[0] == 0x7e && frame[5] > 200 && frame[11] == frame[1] + 1) bug();
}
