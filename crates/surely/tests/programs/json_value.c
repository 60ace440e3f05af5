// Recursive descent. The number 42 must lie two arrays deep under the key "id".
// input: stdin 16
// verdict: robust
// hard: yes
// witness: 7b226964223a5b5b34325d5d7d000000
#include <string.h>
#include "case.h"

static char text[17], *at = text;
static int arrays, under_id;

static void blanks(void) {
    while (*at == ' ' || *at == '\n' || *at == '\t') at++;
}

static int string(char **start) {
    if (*at++ != '"') return -1;
    for (*start = at; *at != '"'; at++)
        if (!*at || (*at == '\\' && !*++at)) return -1;
    return at++ - *start;
}

static int value(void) {
    char *start;
    blanks();
    if (*at == '"') return string(&start) >= 0;
    if (!strncmp(at, "true", 4) || !strncmp(at, "null", 4)) return at += 4, 1;
    if (*at == '[') {
        arrays++;
        do {
            at++;
            if (!value()) return 0;
            blanks();
        } while (*at == ',');
        arrays--;
        return *at++ == ']';
    }
    if (*at == '{') {
        do {
            at++;
            int length = string(&start);
            if (length < 0 || *at++ != ':') return 0;
            under_id = length == 2 && !memcmp(start, "id", 2);
            if (!value()) return 0;
        } while (*at == ',');
        return *at++ == '}';
    }
    if (*at < '0' || *at > '9') return 0;
    unsigned number = 0;
    while (*at >= '0' && *at <= '9') number = number * 10 + *at++ - '0';
    if (number == 42 && arrays == 2 && under_id) bug();
    return 1;
}

int main(void) {
    read(0, text, 16);
    return !value();
}
