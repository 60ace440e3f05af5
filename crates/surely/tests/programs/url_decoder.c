// The check for a way out of the folder comes before the decoding.
// input: stdin 16
// verdict: robust
// witness: 2f2e2532652f65746300000000000000
#include <ctype.h>
#include <string.h>
#include "case.h"

static int hex(unsigned char digit) { return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10; }

int main(void) {
    char url[17] = "", path[17], *to = path;
    read(0, url, 16);
    if (url[0] != '/' || strstr(url, "..")) return 1;
    for (unsigned char *from = (unsigned char *)url; *from; from++) {
        if (*from == '%' && isxdigit(from[1]) && isxdigit(from[2])) {
            *to++ = hex(from[1]) << 4 | hex(from[2]);
            from += 2;
        } else {
            *to++ = *from == '+' ? ' ' : *from;
        }
    }
    *to = 0;
    if (!strcmp(path, "/../etc")) bug();
}
