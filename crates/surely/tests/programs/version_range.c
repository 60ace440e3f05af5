// Three numbers and a suffix, read by strtoul.
// goal: exit:3
// input: stdin 12
// verdict: robust
// witness: 322e31302e3330302d726300
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    char text[13] = "", *at = text;
    unsigned long parts[3];
    read(0, text, 12);
    for (int index = 0; index < 3; index++) {
        char *start = at;
        parts[index] = strtoul(start, &at, 10);
        if (at == start || (index < 2 && *at++ != '.')) return 1;
    }
    return parts[0] == 2 && parts[1] > 9 && parts[2] > 255 && !strcmp(at, "-rc") ? 3 : 0;
}
