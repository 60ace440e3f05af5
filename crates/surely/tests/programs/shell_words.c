// Splits a command as a shell does.
// input: stdin 16
// verdict: robust
// hard: yes
// witness: 726d20272d72276620615c2062000000
#include <string.h>
#include "case.h"

int main(void) {
    char line[17] = "", *words[9], *to = line, quote = 0;
    int count = 0, in_word = 0;
    read(0, line, 16);
    for (char *from = line, byte; (byte = *from); from++) {
        if (!quote && byte == ' ') {
            if (in_word) *to++ = 0;
            in_word = 0;
            continue;
        }
        if (!in_word) words[count++] = to;
        in_word = 1;
        if (quote ? byte == quote : byte == '\'' || byte == '"') quote ^= byte;
        else *to++ = byte == '\\' && quote != '\'' && from[1] ? *++from : byte;
    }
    *to = 0;
    if (quote || count != 3) return 1;
    if (!strcmp(words[0], "rm") && !strcmp(words[1], "-rf") && !strcmp(words[2], "a b")) bug();
}
