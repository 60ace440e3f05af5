// No sequence of several bytes decodes to a slash or a surrogate.
// input: stdin 8
// verdict: unreachable
#include "case.h"

int main(void) {
    static const unsigned least[] = {0, 0x80, 0x800, 0x10000};
    unsigned char text[8];
    read(0, text, 8);
    for (int at = 0; at < 8;) {
        unsigned point = text[at++];
        if (point < 0x80) continue;
        int more = point >= 0xf8 ? 0 : point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0;
        if (!more || at + more > 8) return 1;
        point &= 0x3f >> more;
        for (int left = more; left; left--) {
            if ((text[at] & 0xc0) != 0x80) return 1;
            point = point << 6 | (text[at++] & 0x3f);
        }
        if (point < least[more] || point > 0x10ffff || point >> 11 == 0x1b) return 1;
        volatile unsigned decoded = point;
        if (decoded == '/' || (decoded >= 0xd800 && decoded < 0xe000)) bug();
    }
}
