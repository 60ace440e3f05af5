// One byte of input picks a text, which is therefore unknown. The real code reads each text as a known one, and bug()
// is called if the two readings differ.
#include "case.h"
#include <errno.h>
#include <fenv.h>

enum { TEXTS = 128, SIZE = 24 };
static char texts[TEXTS][SIZE] = {
    "", "-", ".", "-.", "+.e1", "-0", "-.0", "1.", ".5", "1e", "1e+", "1e-x", "0e99", "1.e2", " \t+12.5;", "1..2", "1e1.5",
    "0x1p4", "0x", "00x1", "inf", "-nan", "no", "4294967.295", "4294967.296", "16777.215", "16777.216", "0.0001", "1e22",
    "1e23", "1e-22", "1e-23", "1e10", "1e11", "9007199254740991", "9007199254740993", "16777217", "1e400", "1e-65535",
    "1e65536", "18446744073709551617", "4294967297", "- 1", "1 2", "1,5",
};
static struct reading { uint64_t bits; int rest, error; } known[TEXTS];

OPAQUE struct reading parse(const char *text) {
    union { TYPE number; uint64_t bits; } result = { .bits = 0 };
    char *end, next = 0;
    errno = 0;
#ifdef FORMAT
    int rest = sscanf(text, FORMAT "%c", &result.number, &next) * 256 + next;
#else
    result.number = FUNCTION(text, &end);
    int rest = end - text;
#endif
    return (struct reading){ result.bits, rest, errno };
}

int main(void) {
    unsigned state = 1;
    for (int which = 45; which < TEXTS; which++) {
        for (int i = 0; i < 1 + which % 9; i++) {
            state = state * 1103515245 + 12345;
            texts[which][i] = "01234567890123456789...-e"[(state >> 16) % 25];
        }
    }
#ifdef ROUNDING
    fesetround(ROUNDING);
#endif
    for (int which = 0; which < TEXTS; which++) known[which] = parse(texts[which]);
    unsigned char which;
    char text[SIZE] = "";
    fill(&which, 1);
    which %= TEXTS;
    for (int i = 0; i < SIZE - 1; i++) text[i] = texts[which][i];
    struct reading unknown = parse(text);
    if (unknown.bits != known[which].bits || unknown.rest != known[which].rest || unknown.error != known[which].error) bug();
    _exit(0);
}
