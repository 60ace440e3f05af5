// A state machine for quoted fields. The third must hold a quote between two letters.
// input: stdin 16
// verdict: robust
// hard: yes
// witness: 2c2c2261222262220a00000000000000
#include <stdio.h>
#include <string.h>
#include "case.h"

int main(void) {
    enum { START, PLAIN, QUOTED, QUOTE_SEEN } state = START;
    char field[20];
    int length = 0, column = 0;
    for (int byte; (byte = getchar()) != EOF;) {
        if (state != QUOTED && (byte == ',' || byte == '\n')) {
            if (column == 2 && length == 3 && !memcmp(field, "a\"b", 3)) bug();
            column = byte == ',' ? column + 1 : 0;
            length = 0;
            state = START;
        } else if (byte == '"') {
            if (state == PLAIN) return 1;
            if (state == QUOTE_SEEN) field[length++] = byte;
            state = state == QUOTED ? QUOTE_SEEN : QUOTED;
        } else {
            if (state == QUOTE_SEEN) return 1;
            if (state == START) state = PLAIN;
            field[length++] = byte;
        }
    }
}
